// Numbers and times, for people.
const numbers = new Intl.NumberFormat("en");
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const units = [["year", 31_536_000], ["month", 2_592_000], ["day", 86_400], ["hour", 3600], ["minute", 60]];

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${numbers.format(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} time */
export function fromNow(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const found = units.find(([, size]) => Math.abs(seconds) >= size);
  if (found) return relative.format(Math.trunc(seconds / found[1]), found[0]);
  return seconds > 5 ? "within a minute" : "just now";
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.001) return "<1 ms";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

/** @param {import("./types.js").Usage | undefined} usage */
export const tokens = (usage) => (usage ? count(usage.inputTokens + usage.outputTokens, "token") : "");

/** @param {string} text @param {number} most */
export const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
