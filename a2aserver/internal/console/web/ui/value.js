// JSON as a tree. Only what is open is built, a screenful at a time, so a large state costs little.
import { clip, count } from "../lib/format.js";
import { isNested, parseIfNested } from "../lib/json.js";
import { html, useMemo, useState } from "../lib/preact.js";
import { isMessage, messageGist } from "../lib/steps.js";

/** @import { View } from "../lib/preact.js" */

const screenful = 50;
const longText = 600;

/** Shows a value with its first levels open. @param {{ value: unknown, levels?: number }} props */
export const Value = ({ value, levels = 1 }) =>
  html`<div class="value">${isNested(value) ? html`<${Members} value=${value} levels=${levels} />` : html`<${Scalar} value=${value} />`}</div>`;

/**
 * A section whose content, a function, is built only while it is open.
 * @param {{ summary: View, children: () => View, open?: boolean, class?: string }} props
 */
export function Fold({ summary, children, open: initially = false, class: kind }) {
  const [open, setOpen] = useState(initially);
  /** @param {Event & { currentTarget: HTMLDetailsElement }} event */
  const toggle = (event) => setOpen(event.currentTarget.open);
  return html`<details class=${kind} open=${open} onToggle=${toggle}><summary>${summary}</summary>${open && children()}</details>`;
}

/** @param {{ value: unknown }} props */
function Scalar({ value }) {
  const [whole, setWhole] = useState(false);
  if (typeof value !== "string" || value === "") return html`<span class="literal">${JSON.stringify(value)}</span>`;
  if (whole || value.length <= longText) return html`<span class="string">${value}</span>`;
  return html`<span class="string">${clip(value, longText)} <button class="link" type="button" onClick=${() => setWhole(true)}>Show all</button></span>`;
}

/** @param {{ value: Record<string, unknown>, levels: number }} props */
function Members({ value, levels }) {
  const [shown, setShown] = useState(screenful);
  const names = Object.keys(value);
  if (names.length === 0) return html`<${Scalar} value=${value} />`;
  return html`
    ${names.slice(0, shown).map((name) => html`<${Member} key=${name} name=${name} value=${value[name]} levels=${levels - 1} />`)}
    ${names.length > shown && html`<button class="link" type="button" onClick=${() => setShown(shown * 2)}>Show more (${names.length - shown} left)</button>`}
  `;
}

/** @param {{ name: string, value: unknown, levels: number }} props */
function Member({ name, value: given, levels }) {
  // Tools' arguments and results are JSON inside a text, which reads better as a tree.
  const value = useMemo(() => (typeof given === "string" && /^\{"|^\[[{"]/.test(given) ? parseIfNested(given) : given), [given]);
  const label = html`<span class="name">${name}</span>${value !== given && html`<span class="tag">JSON text</span>`}`;
  if (!isNested(value) || Object.keys(value).length === 0) return html`<div class="member">${label}<${Scalar} value=${value} /></div>`;
  return html`<${Fold} open=${levels > 0} summary=${html`${label}<span class="gist">${gist(value)}</span>`}>
    ${() => html`<div class="members"><${Members} value=${value} levels=${levels} /></div>`}
  <//>`;
}

/** Sums an object or array up in one line. @param {Record<string, unknown>} value */
export function gist(value) {
  if (Array.isArray(value)) return count(value.length, "item");
  if (isMessage(value)) return `${value.role}: ${messageGist(value)}`;
  const members = Object.entries(value).slice(0, 8);
  return clip(members.map(([name, member]) => `${name}: ${isNested(member) ? "…" : typeof member === "string" ? member : JSON.stringify(member)}`).join(", "), 160);
}
