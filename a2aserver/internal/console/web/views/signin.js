// Asks for a key when the server needs one.
import { credentials, get } from "../lib/api.js";
import { html } from "../lib/preact.js";
import { focus, Form } from "../ui/form.js";

/** @param {{ onDone: () => unknown }} props */
export function SignIn({ onDone }) {
  /** @param {FormData} form */
  async function submit(form) {
    credentials.set(String(form.get("key")).trim());
    try {
      await get("me");
    } catch (error) {
      credentials.forget();
      throw error;
    }
    await onDone();
  }
  return html`<main class="signin">
    <div class="card">
      <img src="icon.svg" alt="" />
      <h1>Sign in to Cairn</h1>
      <${Form} onSubmit=${submit} buttons=${html`<button class="primary">Sign in</button>`}>
        <input hidden name="username" value="cairn" autocomplete="username" />
        <label class="field">
          <span class="caption">API key or token</span>
          <input ref=${focus} name="key" type="password" required pattern="\\s*[!-~]+\\s*" autocomplete="current-password" />
          <small>It is kept in this tab until you close it.</small>
        </label>
      <//>
    </div>
  </main>`;
}
