// The approvals that are pending, as far as the caller may see them.
import { post } from "../lib/api.js";
import { html } from "../lib/preact.js";
import { link } from "../lib/route.js";
import { Pager, useList } from "../ui/list.js";
import { QuestionCard } from "../ui/question.js";
import { Empty, Facts, Loaded, When } from "../ui/states.js";

/** @import { Approval, PageProps } from "../lib/types.js" */

/** @param {PageProps} props */
export function ApprovalsPage({ session: { me }, route }) {
  const list = useList(route);

  /** @param {Approval} approval */
  function card({ task, thread, since, question, canDecide }) {
    /** @param {unknown} answer */
    async function decide(answer) {
      await post("approvals", { task, question: question.id, answer });
      await list.reload();
    }
    const where = me.operator ? html`<a href=${link(["threads", thread.id])}>${thread.context}</a>` : thread.context;
    return html`<${QuestionCard} key=${`${task} ${question.id}`} question=${question} allowed=${canDecide} onAnswer=${decide}>
      <${Facts} of=${{ Agent: thread.agent, Owner: thread.owner, Thread: where, Asked: html`<${When} time=${since} />` }} />
    <//>`;
  }

  /** @param {{ approvals: Approval[], total: number, next?: string }} page */
  const content = ({ approvals, total, next }) => html`
    ${approvals.map(card)}
    ${approvals.length === 0 &&
    html`<${Empty} icon="approvals" title="Nothing to approve">
      ${me.operator ? "A tool call that needs someone's leave waits here." : `Calls that need one of your roles (${me.roles.join(", ") || "you have none"}) wait here.`}
    <//>`}
    ${total > 0 && html`<${Pager} route=${route} total=${total} noun="approval" next=${next} />`}
  `;
  return html`
    <header class="bar"><h1>Approvals</h1></header>
    <div class="page"><div class="column"><${Loaded} from=${list}>${content}<//></div></div>
  `;
}
