// What it knows: the profile, facts by topic, themes, and every record.

import { go, here, link, note, param } from "../address.js";
import { PAGE, get } from "../api.js";
import { addFact } from "../changes.js";
import { fill, h, icon } from "../dom.js";
import { capital, count, day, number, topicName } from "../format.js";
import { KINDS, LEVELS, excerpt, isSummary, optionsOf, recordRow, timeline } from "../records.js";
import {
  action,
  block,
  disclosure,
  empty,
  field,
  header,
  load,
  paged,
  searchBox,
  select,
  tabs,
  whenTyped,
} from "../widgets.js";

const TABS = { profile: "Profile", facts: "Facts", themes: "Themes", records: "Records" };
const RANKS = [
  ["", "From the top"],
  ["theme", "All themes"],
  ["episode", "All episodes"],
];
const STATUSES = [
  ["", "Current"],
  ["superseded", "Superseded"],
  ["archived", "Forgotten"],
  ["quarantined", "Quarantined"],
  ["all", "Any"],
];

const nothing = (title, text) => h(".card", empty("knowledge", title, text));
const noFacts = () =>
  nothing("No facts yet", "Facts are drawn from conversations as they come in. You can also add one yourself.");

export function knowledge() {
  const tab = Object.hasOwn(TABS, param("tab")) ? param("tab") : "profile";
  return [
    header(
      "Knowledge",
      "Open anything to trace or correct it.",
      action("button.primary.writes", [icon("plus"), "Add a fact"], addFact),
    ),
    tabs("/knowledge", TABS, tab),
    { profile, facts, themes, records }[tab](),
  ];
}

function profile() {
  return load(async () => {
    const { text, tokens, records: strongest } = await get("/profile");
    if (!text) return noFacts();
    const group = ([kind, members]) => h("section.card.rows", h("h2.row", `${capital(kind)}s`), members.map(recordRow));
    const beside = h(
      "section.card.padded.stack.context",
      h(".spread", h("h2", "For a system prompt"), h("span.muted.small", count(tokens, "token"))),
      block(text),
    );
    return h(".columns.results", h(".stack", [...Map.groupBy(strongest, (record) => record.kind)].map(group)), beside);
  });
}

function facts() {
  const [list, people] = [h("div"), h("div")];
  const [box, input] = searchBox("Search facts and topics", { value: param("q"), oninput: whenTyped(show) });
  let speaker = param("speaker");

  function show() {
    note({ q: input.value || null, speaker });
    const search = input.value.trim();
    const read = (cursor) => get("/topics", { search, speaker, limit: PAGE, cursor });
    const none = search || speaker ? nothing("No such facts", "Try a whole word, or look in Search.") : noFacts();
    fill(list, paged(read, topicRow, none, undefined, `topics ${speaker} ${search}`));
  }

  async function choosePerson() {
    const names = new Set([...(await get("/speakers", { limit: PAGE })), ...(speaker ? [speaker] : [])]);
    const onchange = ({ target }) => {
      speaker = target.value || null;
      show();
    };
    const options = [["", "Said by anyone"], ...[...names].map((name) => [name, name])];
    return names.size > 0 && select(options, speaker, { "aria-label": "Said by", onchange });
  }

  show();
  return [h(".finding", box, load(choosePerson, people)), list];
}

function topicRow({ name, count: total, facts: latest }) {
  const fact = (record) =>
    h(
      ".fact",
      recordRow(record),
      disclosure("details.aside", "Timeline", () => timeline(record), `timeline ${record.id}`),
    );
  const address = link("/knowledge", { tab: "records", topic: name });
  const all = h("a.small", { href: address }, `${number(total - latest.length)} more: show the whole topic`);
  return h("section.row.topic", h("h2", topicName(name)), h(".stack", latest.map(fact), total > latest.length && all));
}

function themes() {
  const list = h(".stack");
  const none = () => nothing("No themes yet", "Tending groups messages into episodes, and episodes into themes.");
  const show = (rank) => {
    note({ rank: rank || null });
    const read = (filter) => (cursor) => get("/records", { ...filter, limit: PAGE, cursor });
    const listed = (filter) => paged(read(filter), branch, none(), undefined, `themes ${rank}`);
    load(async () => listed(rank ? ofRank(rank) : await topOfTree()), list);
  };
  const ranks = select(RANKS, param("rank"), { onchange: ({ target }) => show(target.value) });
  show(ranks.value);
  return [h(".filters", field("Show", ranks)), list];
}

const ofRank = (rank) =>
  rank === "episode"
    ? { level: rank, newest_first: true }
    : { level: "theme", where: JSON.stringify({ rank }), newest_first: true };

/** The filter for the highest rank that this scope has. */
async function topOfTree() {
  const first = async (rank) => (await get("/records", { ...ofRank(rank), limit: 1 })).items[0];
  const overview = await first("overview");
  if (overview) return { sources_of: overview.id };
  return ofRank((await first("theme")) ? "theme" : "episode");
}

/** A theme or an episode opens to what it stands on. */
function branch(record) {
  if (!isSummary(record)) return recordRow(record);
  const title = record.topic ?? capital(record.level);
  const summary = h(
    "div",
    h(
      ".spread",
      h("b", title),
      h(
        "span.meta",
        `${capital(record.metadata.rank ?? record.level)} · ${count(record.sources.length, "part")} · ${day(record.at)}`,
      ),
    ),
    h("p.said.muted", excerpt(record).replace(`${title} — `, "")),
  );
  const parts = (cursor) => get("/records", { sources_of: record.id, limit: PAGE, cursor });
  const open = h("a.small", { href: here({ record: record.id }), "data-record": record.id }, "Show its details");
  const content = () =>
    h(".stack", paged(parts, branch, h("p.muted", "Nothing current."), undefined, `parts ${record.id}`), open);
  return disclosure("details.branch", summary, content, `branch ${record.id}`);
}

function records() {
  const [level, kind, status, topic] = ["level", "kind", "status", "topic"].map(param);
  const chosen = { level, kind, status };
  const list = h("div");
  const show = () => {
    note(chosen);
    const read = (cursor) => get("/records", { ...chosen, topic, newest_first: true, limit: PAGE, cursor });
    const none = nothing("No such records", "Nothing in this scope matches the filters.");
    fill(list, paged(read, recordRow, none, undefined, `records ${Object.values(chosen)}`));
  };
  const filter = (name, options) => {
    const onchange = ({ target }) => {
      chosen[name] = target.value || null;
      show();
    };
    return field(capital(name), select(options, chosen[name], { onchange }));
  };
  show();
  return [
    h(
      ".filters",
      filter("level", [["", "Any"], ...optionsOf([...LEVELS, "page", "link"])]),
      filter("kind", [["", "Any"], ...optionsOf(KINDS)]),
      filter("status", STATUSES),
      topic !== null &&
        h(
          "button",
          { title: "Show every topic", onclick: () => go(here({ topic: null })) },
          topicName(topic),
          icon("close"),
        ),
    ),
    list,
  ];
}
