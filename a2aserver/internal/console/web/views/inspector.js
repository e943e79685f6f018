// One step: what each of its nodes wrote, and the state that it left.
import { count, duration, nodeName } from "../lib/format.js";
import { html, useState } from "../lib/preact.js";
import { link } from "../lib/route.js";
import { Icon } from "../ui/icon.js";
import { Facts, Failure } from "../ui/states.js";
import { Fold, Value } from "../ui/value.js";
import { ForkDialog } from "./fork.js";
import { stepTitle } from "./timeline.js";

/** @import { Checkpoint, NodeRun, Write } from "../lib/types.js" */

const openRuns = 5; // of a wide fan-out
const shownWrites = 20;

/** @param {{ checkpoint: Checkpoint, pinned: boolean }} props */
export function Inspector({ checkpoint, pinned }) {
  const { id, step, state, next } = checkpoint;
  // The dialog keeps the checkpoint that it was opened on, even while the thread moves on.
  const [forking, setForking] = useState(/** @type {Checkpoint | undefined} */ (undefined));
  return html`
    <header>
      <h2>${step ? stepTitle(step) : "State"}</h2>
      ${pinned && html`<a href=${link(["threads", id])}>Go to latest</a>`}
      ${step && html`<button class="primary" onClick=${() => setForking(checkpoint)}><${Icon} name="fork" />Edit and fork</button>`}
    </header>
    <div class="pane-body" key=${checkpoint.checkpoint}>
      ${step &&
      html`<${Facts} of=${{
          Checkpoint: `#${step.checkpoint}`,
          Stored: new Date(step.time).toLocaleString(),
          Next: [...new Set(next.map(nodeName))].join(", ") || "nothing",
        }} />
        ${step.runs.length > 0 && html`<h3>Writes</h3>`}
        ${step.runs.map((run, i) => html`<${Run} run=${run} kind=${step.kind} open=${i < openRuns} />`)}`}
      <h3>State after this step</h3>
      <div class="well state"><${Value} value=${state} levels=${2} /></div>
    </div>
    ${forking && html`<${ForkDialog} checkpoint=${forking} onClose=${() => setForking(undefined)} />`}
  `;
}

/** @param {{ run: NodeRun, kind: string, open: boolean }} props */
function Run({ run: { path, seconds, usage, error, note, writes }, kind, open }) {
  const [all, setAll] = useState(false);
  const cost = [seconds > 0 && duration(seconds), usage && `${count(usage.inputTokens, "token")} in, ${usage.outputTokens} out`];
  const summary = html`<code>${nodeName(path) || kind}</code><span class="gist">${cost.filter(Boolean).join(" · ")}</span>`;
  return html`<${Fold} class="card" open=${open || Boolean(error)} summary=${summary}>
    ${() => html`<div class="card-body">
      <${Failure} error=${error && new Error(error)} />
      ${note && html`<p class="plain">${note}</p>`}
      ${(all ? writes : writes.slice(0, shownWrites)).map((write) => html`<${Written} write=${write} />`)}
      ${!all && writes.length > shownWrites && html`<button class="link" onClick=${() => setAll(true)}>Show all ${writes.length} writes</button>`}
      ${writes.length === 0 && !error && !note && html`<p class="faint">It wrote nothing.</p>`}
    </div>`}
  <//>`;
}

/** @param {{ write: Write }} props */
const Written = ({ write: { field, op, key, value } }) =>
  html`<div class="write">
    <div class="row"><b>${field}</b><span class="tag">${op}</span>${key !== undefined && html`<span class="mono faint">${key}</span>`}</div>
    ${value !== undefined && html`<${Value} value=${value} levels=${2} />`}
  </div>`;
