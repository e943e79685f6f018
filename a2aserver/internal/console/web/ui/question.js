// A pending question as a form, and a pending tool call with approve, edit and refuse.
import { parseField, pretty } from "../lib/json.js";
import { html, useState } from "../lib/preact.js";
import { Fields, readField, rootField } from "./fields.js";
import { focus, Form } from "./form.js";
import { Icon } from "./icon.js";
import { Markdown } from "./markdown.js";
import { When } from "./states.js";
import { Value } from "./value.js";

/** @import { Me, Question } from "../lib/types.js" */
/** @typedef {{ question: Question, onAnswer: (answer: unknown) => unknown }} Props */

/** @param {Question} question */
export const isApproval = (question) => question.kind === "approval";

/** Reports whether an operator may answer through the admin API. @param {Me} me @param {Question} question */
export const mayDecide = (me, question) => (question.role ? me.local || me.roles.includes(question.role) : isApproval(question));

/** @param {Props & { allowed: boolean, children?: import("../lib/preact.js").View }} props */
export function QuestionCard({ question, allowed, onAnswer, children }) {
  const approval = isApproval(question);
  const { role, deadline, data } = question;
  const call = approval && data?.tool ? data : undefined;
  // The default question only spells out the call, which shows below it.
  const worded = !(call && question.question.startsWith(`Approve ${call.tool} with {`) && question.question.endsWith("}?"));
  const detail = call ? call.arguments : data;
  return html`<section class="card question" data-kind=${approval ? "approval" : "question"}>
    <header>
      <${Icon} name=${approval ? "approvals" : "question"} />
      <h3>${approval ? "Approval" : "Question"}${call && html` <code>${call.tool}</code>`}</h3>
      ${role && html`<span class="tag">needs ${role}</span>`}
      ${deadline && html`<span class="faint">expires <${When} time=${deadline} /></span>`}
    </header>
    <div class="card-body">
      ${children}
      ${approval ? worded && html`<p class="plain">${question.question}</p>` : html`<${Markdown} text=${question.question} />`}
      ${detail !== undefined && html`<div class="well"><${Value} value=${detail} levels=${3} /></div>`}
      ${allowed
        ? html`<${approval ? Decision : Answer} question=${question} onAnswer=${onAnswer} />`
        : html`<p class="faint">${role ? `Only a holder of the role ${role} can decide this.` : "Only the thread's owner can answer this."}</p>`}
    </div>
  </section>`;
}

/** @param {Props} props */
function Answer({ question, onAnswer }) {
  const field = rootField(question.schema);
  /** @param {FormData} form */
  const submit = (form) => onAnswer(readField(field, form));
  return html`<${Form} onSubmit=${submit} buttons=${html`<button class="primary">Answer</button>`}><${Fields} field=${field} root /><//>`;
}

/** @param {Props} props */
function Decision({ question, onAnswer }) {
  const [action, setAction] = useState("approve");
  /** @param {FormData} form */
  function submit(form) {
    const edited = form.get("arguments");
    return onAnswer({ action, reason: form.get("reason") || undefined, arguments: edited === null ? undefined : parseField("The edit", String(edited)) });
  }
  /** @param {string} next @param {string} label */
  const choose = (next, label) => html`<button key=${label} type="button" onClick=${() => setAction(next)}>${label}</button>`;

  if (action === "approve") {
    const buttons = [html`<button key="approve" class="primary"><${Icon} name="check" />Approve</button>`, choose("edit", "Edit"), choose("refuse", "Refuse")];
    return html`<${Form} key=${action} onSubmit=${submit} buttons=${buttons} />`;
  }
  const editing = action === "edit";
  const text = pretty(question.data?.arguments ?? {});
  const confirm = html`<button key="confirm" class=${editing ? "primary" : "danger"}>${editing ? "Approve as edited" : "Refuse the call"}</button>`;
  return html`<${Form} key=${action} onSubmit=${submit} buttons=${[confirm, choose("approve", "Back")]}>
    <label class="field" ref=${focus}>
      ${editing
        ? html`<span class="caption">Arguments</span>
            <textarea class="code" name="arguments" required rows=${Math.min(text.split("\n").length, 14)} spellcheck=${false} defaultValue=${text} />`
        : html`<span class="caption">Reason <span class="faint">optional; the model is told</span></span><input name="reason" autocomplete="off" />`}
    </label>
  <//>`;
}
