// Numbers, dates and names as people read them.

export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed().trimEnd()}…` : text);
export const topicName = (topic) => (topic ? capital(words(topic).replaceAll("/", " › ")) : "No topic");

/** A date, or a time of exactly midnight, is the same day everywhere. Other times are in the browser's zone. */
const isDay = (iso) => iso.length === 10 || /T00:00:00(?!\.\d*[1-9])/.test(iso);

export function day(iso, parts = { day: "numeric", month: "short", year: "numeric" }) {
  if (isDay(iso)) return new Date(iso.slice(0, 10)).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });
  return new Date(iso).toLocaleDateString("en-GB", parts);
}

export function moment(iso) {
  const parts = { hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
  return isDay(iso) ? day(iso) : `${day(iso)}, ${new Date(iso).toLocaleTimeString("en-GB", parts)}`;
}

export function bytes(size) {
  const step = Math.min(3, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${(size / 1000 ** step).toFixed(step > 1 ? 1 : 0)}\u00a0${["B", "kB", "MB", "GB"][step]}`;
}
