// Forms and modal dialogs that run an action and show its failure in place.
import { useAction } from "../lib/load.js";
import { html, useId, useLayoutEffect, useRef } from "../lib/preact.js";
import { Failure } from "./states.js";

/** @import { View } from "../lib/preact.js" */
/** @typedef {{ onSubmit: (form: FormData) => unknown, buttons: View, children?: View }} FormProps */

/** A ref that gives an element the focus when it appears. @param {HTMLElement | null} element */
export const focus = (element) => void element?.focus();

/** @param {FormProps} props */
export function Form({ onSubmit, buttons, children }) {
  const { run, busy, error } = useAction();
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  function submit(event) {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    if (!busy) run(() => onSubmit(data));
  }
  return html`<form class="form" onSubmit=${submit} aria-busy=${busy}>
    ${children}
    <${Failure} error=${error} />
    <div class="row buttons">${buttons}</div>
  </form>`;
}

/** @param {Omit<FormProps, "buttons"> & { title: string, confirm: string, danger?: boolean, wide?: boolean, onClose: () => void }} props */
export function Dialog({ title, confirm, danger, wide, onSubmit, onClose, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  /** @param {FormData} form */
  async function submit(form) {
    await onSubmit(form);
    close();
  }
  const buttons = html`<button type="button" onClick=${close}>Cancel</button><button class=${danger ? "danger" : "primary"}>${confirm}</button>`;
  return html`<dialog ref=${dialog} class=${wide ? "wide" : ""} aria-labelledby=${id} onClose=${onClose}>
    <h2 id=${id}>${title}</h2>
    <${Form} onSubmit=${submit} buttons=${buttons}>${children}<//>
  </dialog>`;
}
