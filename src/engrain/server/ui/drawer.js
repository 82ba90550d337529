// One record in full, over whichever view is open.

import { go, here, link, param } from "./address.js";
import { PAGE, get, recordPath } from "./api.js";
import { changeButtons } from "./changes.js";
import { fill, h } from "./dom.js";
import { capital, count, day, moment, percent, topicName } from "./format.js";
import { conversation, meta, period, recordRow, timeline } from "./records.js";
import { iconButton, load, paged, properties } from "./widgets.js";

const body = h(".drawer-body.stack.loose");
const close = () => go(here({ record: null }));
const closeButton = iconButton("close", "Close", close);

export const drawer = h(
  "dialog.drawer",
  {
    "aria-label": "Record",
    onclose: () => !drawer.open && param("record") && close(),
    onclick: (event) => event.target === drawer && close(),
  },
  h("header", h("h2", "Record"), closeButton),
  body,
);

/** Shows the record that the address names, or closes. */
export function showRecord() {
  const id = param("record");
  if (!id) {
    drawer.querySelector(".toast")?.remove();
    // What it showed may just have been erased.
    body.loader?.abort();
    fill(body).removeAttribute("aria-busy");
    return drawer.close();
  }
  if (!drawer.open) drawer.showModal();
  closeButton.focus();
  load(async (signal) => details(await get(recordPath(id), {}, signal)), body);
}

function details(record) {
  const section = (title, content) => h("section.stack", h("h3", title), content);
  const spoken = record.level === "message" || (record.level === "fact" && record.sources.length > 0);
  const sources = (cursor) => get("/records", { sources_of: record.id, limit: PAGE, cursor });
  return [
    h(".stack", meta(record, { always: true }), h("p.said.lead", { dir: "auto" }, record.text), changeButtons(record)),
    about(record),
    ["fact", "message"].includes(record.level) && section("Versions", timeline(record)),
    spoken && section("Conversation", conversation(record)),
    !spoken &&
      record.sources.length > 0 &&
      section("Stands on", paged(sources, recordRow, h("p.muted", "Nothing current."))),
  ];
}

function about(record) {
  const entity = (name) => h("a.chip", { href: link("/knowledge-graph", { start: name }) }, name);
  const datum = ([name, value]) => h("div", h("code", `${name}: ${JSON.stringify(value)}`));
  const topic = record.level === "fact" && record.topic;
  return properties([
    [
      "Topic",
      topic && h("a", { href: link("/knowledge", { tab: "records", topic, status: "all" }) }, topicName(topic)),
    ],
    ["Said", moment(record.at)],
    ["Valid", period(record)],
    ["Happened", record.occurred && [...new Set(record.occurred)].map((date) => day(date)).join(" to ")],
    ["Expires", record.expires && day(record.expires)],
    ["Held back for", record.junk_reasons.join(", ")],
    ["Names", record.entities.length > 0 && h(".chips", record.entities.map(entity))],
    ["Retention", record.level === "fact" && `${percent(record.retention)}, ${record.tier} term`],
    ["Importance", percent(record.importance)],
    ["Confidence", percent(record.confidence)],
    ["Feeling", record.emotion.label !== "neutral" && capital(record.emotion.label)],
    ["Used", record.uses ? count(record.uses, "time") : "Not yet"],
    ["Session", record.session && h("a", { href: link("/sessions", { name: record.session }) }, record.session)],
    ["Metadata", Object.keys(record.metadata).length > 0 && Object.entries(record.metadata).map(datum)],
    ["Id", h("code", record.id)],
  ]);
}
