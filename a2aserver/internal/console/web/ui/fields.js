// Form fields made from a JSON Schema. What has no control of its own is typed as JSON; the server checks the rest.
import { parseField, pretty } from "../lib/json.js";
import { html } from "../lib/preact.js";

/** @import { Schema } from "../lib/types.js" */
/** @typedef {{ schema: Schema, name: string, label: string, required: boolean }} Field */

/** @param {Schema | undefined} schema @returns {Field} */
export const rootField = (schema = {}) => ({ schema, name: "answer", label: schema.title ?? "Answer", required: true });

/** @param {Schema} schema */
function controlOf(schema) {
  const types = [schema.type].flat().filter((type) => type !== "null");
  const type = types.length === 1 ? types[0] : undefined;
  if (schema.enum || type === "boolean") return "choice";
  if (type === "object" && Object.keys(schema.properties ?? {}).length > 0) return "group";
  if (type === "number" || type === "integer") return type;
  return type === "string" ? "text" : "json";
}

/** @param {Schema} schema */
const choicesOf = (schema) => schema.enum ?? [true, false];

/** @param {unknown} choice */
const choiceLabel = (choice) => (typeof choice === "boolean" ? (choice ? "Yes" : "No") : typeof choice === "string" ? choice : pretty(choice));

/** The required members come first, in the order that the schema lists them. @param {Field} group @returns {[string, Field][]} */
function membersOf({ schema: { properties = {}, required: needed = [] }, name, required }) {
  const keys = new Set([...needed.filter((key) => Object.hasOwn(properties, key)), ...Object.keys(properties)]);
  return [...keys].map((key, i) => [
    key,
    { schema: properties[key], name: `${name}.${i}`, label: properties[key].title ?? key, required: required && needed.includes(key) },
  ]);
}

/** @param {{ field: Field, root?: boolean }} props @returns {import("../lib/preact.js").View} */
export function Fields({ field, root }) {
  const { schema, name, label, required } = field;
  const control = controlOf(schema);
  const caption = html`<span class="caption">${label}${!required && html` <span class="faint">optional</span>`}</span>`;
  const hint = schema.description && html`<small>${schema.description}</small>`;
  if (control === "group") {
    const members = membersOf(field).map(([, member]) => html`<${Fields} field=${member} />`);
    return root ? members : html`<fieldset class="group"><legend>${caption}</legend>${hint}${members}</fieldset>`;
  }
  if (control === "choice" && choicesOf(schema).length <= 5) {
    /** @param {unknown} choice @param {number} i */
    const radio = (choice, i) =>
      html`<label class="choice">
        <input type="radio" name=${name} value=${i} required=${required} defaultChecked=${choice === schema.default} />${choiceLabel(choice)}
      </label>`;
    return html`<fieldset class="field"><legend>${caption}</legend><div class="row">${choicesOf(schema).map(radio)}</div>${hint}</fieldset>`;
  }
  return html`<label class="field">${caption}${input(field, control)}${hint}</label>`;
}

/** @param {Field} field @param {string} control */
function input({ schema, name, required }, control) {
  const initial = schema.default === undefined ? "" : control === "text" ? schema.default : pretty(schema.default);
  const common = { name, required, defaultValue: initial, autocomplete: "off" };
  switch (control) {
    case "choice":
      return html`<select name=${name} required=${required}>
        <option value="">Choose…</option>
        ${choicesOf(schema).map((choice, i) => html`<option value=${i} defaultSelected=${choice === schema.default}>${choiceLabel(choice)}</option>`)}
      </select>`;
    case "text":
      return html`<input ...${common} type=${schema.format === "date" ? "date" : "text"} />`;
    case "json":
      return html`<textarea ...${common} class="code" rows="3" spellcheck=${false} placeholder="JSON" />`;
    default:
      return html`<input ...${common} type="number" step=${control === "integer" ? 1 : "any"} min=${schema.minimum} max=${schema.maximum} />`;
  }
}

/** Returns a field's value in a submitted form, or undefined if it was left empty. @param {Field} field @param {FormData} form @returns {unknown} */
export function readField(field, form) {
  const control = controlOf(field.schema);
  if (control === "group") {
    const entries = membersOf(field).map(([key, member]) => [key, readField(member, form)]);
    const given = entries.filter(([, value]) => value !== undefined);
    return given.length > 0 || field.required ? Object.fromEntries(given) : undefined;
  }
  const text = String(form.get(field.name) ?? "");
  if (text === "") return undefined;
  if (control === "choice") return choicesOf(field.schema)[Number(text)];
  if (control === "text") return text;
  // A browser also takes ".5" and "007" as numbers, and JSON does not.
  return parseField(field.label, control === "json" ? text : text.replace(/^(-?)0*(?=\d)/, "$1").replace(/^(-?)\./, "$10."));
}
