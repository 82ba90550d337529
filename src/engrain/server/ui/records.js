// How a record looks, wherever it is listed.

import { here } from "./address.js";
import { get, recordPath } from "./api.js";
import { h } from "./dom.js";
import { capital, clipped, day, moment } from "./format.js";
import { badge, load } from "./widgets.js";

export const KINDS = "fact preference goal constraint instruction event task procedure observation belief".split(" ");
export const LEVELS = ["message", "fact", "episode", "theme", "passage", "step"];

const LISTED_CHARACTERS = 420;
const STATUSES = {
  active: ["Active", "good"],
  superseded: ["Superseded", ""],
  disputed: ["Disputed", "warn"],
  archived: ["Forgotten", ""],
  quarantined: ["Quarantined", "bad"],
};

export const statusBadge = (status) => badge(...(STATUSES[status] ?? [status]));
export const optionsOf = (names) => names.map((name) => [name, capital(name)]);
export const speaker = (record) => record.name ?? (record.role && capital(record.role));
export const sort = (record) => capital(record.level === "fact" ? record.kind : record.level);
export const isCurrent = (record) => ["active", "disputed"].includes(record.status);
export const isSummary = (record) => ["episode", "theme"].includes(record.level);
export const excerpt = (record) => clipped(record.text, LISTED_CHARACTERS) || "(no text)";

export function recordLink(record, content = excerpt(record)) {
  return h("a.said", { href: here({ record: record.id }), "data-record": record.id, dir: "auto" }, content);
}

export function meta(record, { always = false } = {}) {
  return h(
    ".meta",
    h(
      "span.dotted",
      [sort(record), speaker(record), day(record.at)].filter(Boolean).map((part) => h("bdi", part)),
    ),
    (always || record.status !== "active") && statusBadge(record.status),
    record.pinned && badge("Pinned", "info"),
  );
}

export const recordRow = (record) => h(".row.linked", recordLink(record), meta(record));

/** The messages before and after the record's source. */
export function conversation(record) {
  return load(async () => {
    const messages = await get(`${recordPath(record.id)}/around`, { before: 2, after: 2 });
    if (!messages.length) return h("p.muted", "This does not come from a conversation.");
    const isSource = ({ id }) => id === record.id || record.sources.includes(id);
    const turn = (message) =>
      h(
        "li",
        { "aria-current": isSource(message) && "true" },
        h(".meta", h("b", speaker(message)), moment(message.at)),
        recordLink(message),
      );
    return h("ol.conversation", messages.map(turn));
  });
}

/** A fact's versions, newest first. */
export function timeline(record) {
  return load(async () => {
    const versions = await get(`${recordPath(record.id)}/history`);
    const step = (version) =>
      h(
        "li",
        { "data-status": version.status },
        recordLink(version),
        h(".meta", period(version), statusBadge(version.status)),
      );
    const lastFirst = (a, b) => new Date(b.at) - new Date(a.at) || isCurrent(b) - isCurrent(a);
    return h("ol.timeline", versions.reverse().sort(lastFirst).map(step));
  });
}

export function period({ valid_from, valid_to }) {
  if (!valid_to) return `Since ${day(valid_from)}`;
  return valid_to === valid_from ? "Never held in this form" : `${day(valid_from)} to ${day(valid_to)}`;
}

/** The passage of a hit's explanation, with the words that matched marked. */
export function marked({ passage, marks }) {
  // The marks count characters, and a string counts UTF-16 units.
  const characters = [...passage];
  const edges = [0, ...marks.flat(), characters.length];
  const pieces = edges.slice(1).map((end, place) => characters.slice(edges[place], end).join(""));
  return pieces.map((piece, place) => (place % 2 ? h("mark", piece) : piece));
}
