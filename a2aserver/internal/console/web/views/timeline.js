// A thread's steps, newest first. The arrow keys move through them.
import { duration, nodeName, tokens } from "../lib/format.js";
import { html } from "../lib/preact.js";
import { link } from "../lib/route.js";
import { Icon } from "../ui/icon.js";
import { Empty, Failure, Loading } from "../ui/states.js";
import { messageGist } from "../ui/value.js";

/** @import { Step, Usage } from "../lib/types.js" */

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** Names a step by its nodes, or by what else made it. @param {Step} step */
export function stepTitle({ kind, runs }) {
  const groups = new Map();
  for (const { path } of runs) if (path.length > 0) groups.set(nodeName(path), (groups.get(nodeName(path)) ?? 0) + 1);
  const nodes = [...groups].map(([name, n]) => (n > 1 ? `${name} ×${n}` : name)).join(", ");
  return kind === "step" ? nodes || kind : nodes ? `${kind}: ${nodes}` : kind;
}

/** @param {Step} step @returns {Usage | undefined} */
function usageOf({ runs }) {
  const usages = runs.flatMap((run) => run.usage ?? []);
  return usages.length === 0
    ? undefined
    : usages.reduce((a, b) => ({ inputTokens: a.inputTokens + b.inputTokens, outputTokens: a.outputTokens + b.outputTokens }));
}

/** @param {Step} step */
function gistOf({ runs }) {
  const writes = runs.flatMap((run) => run.writes);
  const message = writes.findLast((write) => write.messages)?.messages?.at(-1);
  const fields = [...new Set(writes.map((write) => write.field))].join(", ");
  return runs.find((run) => run.error)?.error ?? runs.find((run) => run.note)?.note ?? (message ? messageGist(message) : fields && `wrote ${fields}`);
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const item = /** @type {Element} */ (event.target).closest("li");
  const other = { ArrowUp: item?.previousElementSibling, ArrowDown: item?.nextElementSibling }[event.key]?.querySelector("a");
  if (!other) return;
  event.preventDefault();
  other.focus();
  location.replace(other.href);
}

/** @param {{ thread: string, steps: ReturnType<typeof import("../lib/live.js").useSteps>, chosen?: number }} props */
export function Timeline({ thread, steps: { items, error, reload, hasMore, more }, chosen }) {
  /** @param {Step} step @param {number} i */
  function row(step, i) {
    const seconds = Math.max(0, ...step.runs.map((run) => run.seconds));
    const below = items?.[i + 1];
    const current = step.checkpoint === chosen;
    return html`<li key=${step.checkpoint} data-kind=${step.runs.some((run) => run.error) ? "error" : step.kind}>
      <a href=${link(["threads", thread], { at: step.checkpoint })} aria-current=${current ? "step" : undefined} tabindex=${current || i === 0 ? 0 : -1}>
        <span class="line"><b>${stepTitle(step)}</b><time datetime=${step.time}>${clock.format(new Date(step.time))}</time></span>
        <span class="gist">${gistOf(step)}</span>
        <span class="faint">${[`#${step.checkpoint}`, seconds > 0 && duration(seconds), tokens(usageOf(step))].filter(Boolean).join(" · ")}</span>
        ${below && step.parent !== below.checkpoint && html`<span class="branch"><${Icon} name="fork" />from #${step.parent}</span>`}
      </a>
    </li>`;
  }
  return html`<div class="pane-body flush">
    <${Failure} error=${error} retry=${reload} />
    ${!items && !error && html`<${Loading} />`}
    ${items?.length === 0 && html`<${Empty} icon="threads" title="No steps">The graph has not run in this thread.<//>`}
    <ol class="timeline" onKeyDown=${onKeyDown}>${items?.map(row)}</ol>
    ${hasMore && html`<button class="earlier" onClick=${more}>Show earlier steps</button>`}
  </div>`;
}
