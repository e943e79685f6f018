// JSON that keeps every digit: a number that JavaScript would round stays as it was written.
const exact = /** @type {JSON & { rawJSON(text: string): object, isRawJSON(value: unknown): boolean }} */ (JSON);

/** @param {string} _key @param {unknown} value @param {{ source: string }} [context] */
function keepDigits(_key, value, context) {
  const source = context?.source ?? "";
  const rounded = typeof value === "number" && String(value) !== source && (source.length > 15 || !Number.isFinite(value));
  return rounded ? exact.rawJSON(source) : value;
}

/** @param {string} text @returns {any} */
export const parse = (text) => JSON.parse(text, keepDigits);

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2);

/** @param {unknown} value @returns {value is Record<string, unknown>} whether it is an object or an array */
export const isNested = (value) => typeof value === "object" && value !== null && !exact.isRawJSON(value);

/** Returns the object or array that a text spells, or else the text. @param {string} text @returns {unknown} */
export function parseIfNested(text) {
  try {
    const value = parse(text);
    return isNested(value) ? value : text;
  } catch {
    return text;
  }
}

/** Parses what someone typed, and names the field in the error. @param {string} label @param {string} text */
export function parseField(label, text) {
  try {
    return parse(text);
  } catch (cause) {
    throw new Error(`${label} is not valid JSON: ${/** @type {Error} */ (cause).message}`, { cause });
  }
}
