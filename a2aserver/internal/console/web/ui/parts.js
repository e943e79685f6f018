// The parts of A2A messages and artifacts: text, data, images and other files.
import { count } from "../lib/format.js";
import { isNested } from "../lib/json.js";
import { html } from "../lib/preact.js";
import { Icon } from "./icon.js";
import { Markdown, Outlink } from "./markdown.js";
import { Fold, gist, Value } from "./value.js";

/** @import { Artifact, Part } from "../lib/types.js" */

/** @param {Part} part */
const isImage = (part) => part.raw !== undefined && /^image\/(png|jpeg|gif|webp|avif|svg\+xml)$/.test(part.mediaType ?? "");

/** An agent's text is Markdown, and a user's is plain. @param {{ parts: Part[], plain?: boolean }} props */
export function Parts({ parts, plain }) {
  // Beside text or a picture, data is what programs read in their place.
  const folded = parts.some((part) => part.data === undefined);
  return parts.map((part) =>
    folded && isNested(part.data)
      ? html`<${Fold} class="data" summary=${html`<b>Data</b><span class="gist">${gist(part.data)}</span>`}>
          ${() => html`<div class="well"><${Value} value=${part.data} /></div>`}
        <//>`
      : html`<${OnePart} part=${part} plain=${plain} />`,
  );
}

/** @param {{ part: Part, plain?: boolean }} props */
function OnePart({ part, plain }) {
  const name = part.filename ?? part.mediaType ?? "file";
  if (part.text !== undefined) return plain ? html`<p class="plain">${part.text}</p>` : html`<${Markdown} text=${part.text} />`;
  if (part.url !== undefined) return html`<p class="file"><${Icon} name="file" /><${Outlink} to=${part.url}>${part.filename ?? part.url}<//></p>`;
  if (part.raw === undefined) return html`<${Value} value=${part.data ?? null} />`;
  // As an image, SVG runs no script and loads nothing.
  if (isImage(part)) return html`<img class="picture" alt=${name} src="data:${part.mediaType};base64,${part.raw}" />`;
  return html`<p class="file">
    <${Icon} name="file" />
    <a download=${part.filename ?? "file"} href="data:application/octet-stream;base64,${part.raw}">${name}</a>
    <span class="faint">${count(Math.floor((part.raw.replace(/=+$/, "").length * 3) / 4), "byte")}</span>
  </p>`;
}

/** @param {{ artifact: Artifact }} props */
export function ArtifactCard({ artifact: { artifactId, name, description, parts } }) {
  const summary = html`<${Icon} name="file" /><b>${name ?? artifactId}</b><span class="gist">${description}</span>`;
  return html`<${Fold} class="card artifact" open=${parts.some((part) => part.data === undefined)} summary=${summary}>
    ${() => html`<div class="card-body"><${Parts} parts=${parts} /></div>`}
  <//>`;
}
