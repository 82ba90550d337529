// Numbers, dates and names as people read them.

export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed().trimEnd()}…` : text);
export const topicName = (topic) => (topic ? capital(words(topic).replaceAll("/", " › ")) : "No topic");

/** The day in the record's own zone, as in a context block, and not in the browser's. */
export function day(iso, parts = { day: "numeric", month: "short", year: "numeric" }) {
  return new Date(iso.slice(0, 10)).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });
}

export const moment = (iso) => `${day(iso)}, ${iso.slice(11, 16)}`;

export function bytes(size) {
  const step = Math.min(3, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${(size / 1000 ** step).toFixed(step > 1 ? 1 : 0)}\u00a0${["B", "kB", "MB", "GB"][step]}`;
}
