// Search as you type, beside the block that a prompt would get.

import { note, param } from "../address.js";
import { PAGE, get, post } from "../api.js";
import { h } from "../dom.js";
import { count, number, percent } from "../format.js";
import { unfolded } from "../place.js";
import { KINDS, LEVELS, conversation, marked, meta, optionsOf, recordLink, recordRow } from "../records.js";
import {
  action,
  badge,
  block,
  disclosure,
  empty,
  field,
  header,
  load,
  meter,
  searchBox,
  select,
  toast,
  whenTyped,
} from "../widgets.js";

const FIRST_HITS = 10;
/** A hit with none of the query's words and a lower score is only there to fill the list. */
const LEAST_SCORE = 0.05;
const BUDGETS = ["250", "500", "", "2000", "4000"].map((size) => [
  size,
  `Up to ${number(Number(size || 1000))} tokens`,
]);

export function search() {
  const [box, input] = searchBox("Ask or search the memory", { name: "q", value: param("q"), "data-first": true });
  const date = (name) => h("input", { type: "date", name, value: param(name), max: "9999-12-31" });
  const [hits, preview] = [h(".stack", { role: "region", "aria-label": "Hits" }), h(".stack")];
  const budget = select(BUDGETS, param("budget"), { "aria-label": "Budget", onchange: run });
  const form = h(
    "form.stack.asking",
    { role: "search", oninput: whenTyped(run), onsubmit: (event) => event.preventDefault() },
    box,
    h(
      ".filters",
      field("Level", select([["", "Any"], ...optionsOf(LEVELS)], param("level"), { name: "level" })),
      field("Kind", select([["", "Any"], ...optionsOf(KINDS)], param("kind"), { name: "kind" })),
      field("Said since", date("since")),
      field("As of", date("as_of")),
    ),
  );

  function run() {
    const chosen = Object.fromEntries(
      [...new FormData(form), ["budget", budget.value]].map(([name, value]) => [name, value || null]),
    );
    note(chosen);
    const { level, kind, since, as_of } = chosen;
    const filters = { levels: level && [level], kinds: kind && [kind], since, as_of };
    const query = input.value.trim();
    const find = (limit) => {
      unfolded.set(`hits ${query}`, limit);
      load((signal) => found(query, filters, limit, find, signal), hits);
    };
    if (query) find(unfolded.get(`hits ${query}`) ?? FIRST_HITS);
    else load(latest, hits);
    load((signal) => injected(query, filters, Number(budget.value || 1000), signal), preview);
  }

  run();
  const beside = h(
    "section.card.padded.stack.context",
    { "aria-label": "Context" },
    h(".spread", h("h2", "What a prompt would get"), budget),
    preview,
  );
  return [header("Search", "See what is recalled, and why."), form, h(".columns.results", hits, beside)];
}

async function latest(signal) {
  const { items } = await get("/records", { level: ["fact", "message"], newest_first: true, limit: 6 }, signal);
  if (!items.length)
    return h(".card", empty("search", "Nothing to search yet", "Import a conversation or add a fact first."));
  return h(".card.rows", h("h2.row", "Lately remembered"), items.map(recordRow));
}

async function found(query, filters, limit, find, signal) {
  const ranked = await post("/recall", { query, limit, explain: true, ...filters }, signal);
  const isLikely = ({ score, explanation: { relevant, marks } }) =>
    relevant && (marks.length > 0 || score >= LEAST_SCORE);
  const [hits, rest] = [ranked.filter(isLikely), ranked.filter((hit) => !isLikely(hit))];
  const list = (some) => h(".card.rows", some.map(hitRow));
  const folded = (label) =>
    rest.length > 0 && disclosure("details.aside", label, () => h(".stack", list(rest)), `rest ${query}`);
  if (!hits.length)
    return [
      h(".card", empty("search", "Nothing found", "Try other words, or fewer filters.")),
      folded("Show the nearest anyway"),
    ];
  const more =
    hits.length === FIRST_HITS && limit < PAGE && h("button.more", { onclick: () => find(PAGE) }, "Show more");
  return [h("p.unseen", { role: "status" }, count(hits.length, "hit")), list(hits), more, folded("Show the unlikely too")];
}

function hitRow({ record, score, outdated, explanation }) {
  const facts = meta(record, { always: !outdated || record.status !== "active" });
  if (outdated) facts.append(badge("Since changed", "warn"));
  return h(
    "article.row.hit",
    h(".spread", facts, h("span.score", { title: "How likely it is to be relevant" }, meter(score), percent(score))),
    recordLink(record, marked(explanation)),
    h("p.why", h("span.unseen", "Why it ranked: "), explanation.reasons.join(" ")),
    disclosure("details.aside", "Conversation", () => conversation(record), `hit ${record.id}`),
  );
}

async function injected(prompt, filters, max_tokens, signal) {
  if (!prompt)
    return h(
      "p.muted",
      "Type a prompt to see the exact block that your agent would be given. Looking does not count as use.",
    );
  const { text, tokens, hits } = await post("/context", { prompt, max_tokens, preview: true, ...filters }, signal);
  if (!text) return h("p.muted", "Nothing is relevant enough, so nothing would be injected.");
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  };
  return [
    block(text),
    h(
      ".spread",
      h("span.muted.small", `${count(tokens, "token")} from ${count(hits.length, "record")}`),
      isSecureContext && action("button", "Copy", copy),
    ),
  ];
}
