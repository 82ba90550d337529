// The scope at a glance, or how to begin.

import { link, refresh } from "../address.js";
import { PAGE, get, post } from "../api.js";
import { addFact } from "../changes.js";
import { h, icon } from "../dom.js";
import { bytes, capital, count, number, percent } from "../format.js";
import { chooseFiles, isUnderWay, unsent } from "../uploads.js";
import { action, card, done, empty, header, load, meter, toast } from "../widgets.js";
import { growthChart } from "./growth.js";

const POLL_MS = 2000;

export function overview({ access, scope, signal }) {
  return load(async () => {
    const now = await activity();
    const stats = await get("/stats");
    watch(now, signal);
    if (!stats.records && !now.importing) return welcome(access, scope);
    const importing = h("a.card.padded", { href: link("/import") }, `Importing ${count(now.importing, "file")}…`);
    return [
      header("Overview", `What is remembered in “${scope}”.`, action("button.writes", "Tend now", tend)),
      now.importing > 0 && importing,
      figures(stats),
      h(".columns.wide-first", card("Growth", growthChart()), card("Pending work", pending(stats))),
      h(
        ".columns.three",
        card(
          "By level",
          bars(stats.levels, (level) => ({ level })),
        ),
        card(
          "By kind",
          bars(stats.kinds, (kind) => ({ kind })),
        ),
        card(
          "Facts by tier",
          bars(stats.tiers),
          h("p.muted.small", "Facts that are used and restated move to longer tiers, and fade more slowly."),
        ),
      ),
    ];
  });
}

/** What tells, at little cost, whether the figures have moved. */
async function activity() {
  const [jobs, { items }] = await Promise.all([
    get("/jobs", { limit: PAGE }),
    get("/records", { status: "all", newest_first: true, limit: 1 }),
  ]);
  return { importing: [...unsent(), ...jobs].filter(isUnderWay).length, latest: items[0]?.id };
}

function watch(seen, signal) {
  setTimeout(async () => {
    if (signal.aborted) return;
    // A server that is down is reported by the next click.
    const now = document.hidden ? seen : await activity().catch(() => seen);
    if (signal.aborted) return;
    if (now.importing === seen.importing && now.latest === seen.latest) watch(seen, signal);
    else refresh();
  }, POLL_MS);
}

function figures({ records, levels, retention, requests, store_bytes }) {
  const figure = (name, value, note) =>
    h(".card.padded.figure", h("h2", name), h("b", value), h("p.muted.small", note));
  const { recall } = requests;
  const ms = (time) => `${time < 10 ? time.toFixed(1) : number(Math.round(time))}\u00a0ms`;
  return h(
    ".columns.four",
    figure("Records", number(records), store_bytes ? `The whole store is ${bytes(store_bytes)}` : "Of every status"),
    figure("Current facts", number(levels.fact ?? 0), `Beside ${count(levels.message ?? 0, "message")}`),
    figure("Retention", levels.fact ? percent(retention) : "–", "Mean strength of the facts"),
    recall
      ? figure("Recall latency", ms(recall.median_ms), `Median; 95% within ${ms(recall.p95_ms)}`)
      : figure("Recall latency", "–", "No searches yet"),
  );
}

function bars(counts, filterOf) {
  const rows = Object.entries(counts)
    .filter(([, value]) => value)
    .sort((a, b) => b[1] - a[1]);
  if (!rows.length) return h("p.muted", "None yet.");
  const bar = ([name, value]) => {
    const content = [h("span", capital(name)), meter(value / rows[0][1]), h("span.amount", number(value))];
    return filterOf
      ? h("a", { href: link("/knowledge", { tab: "records", ...filterOf(name) }) }, content)
      : h("div", content);
  };
  return h(".bars", rows.map(bar));
}

function pending(stats) {
  const line = (label, value = 0, href) =>
    h(
      href ? "a" : "div",
      { href },
      h("span", label),
      value ? h("b", number(value)) : h("span.clear", { role: "img", "aria-label": "None" }, icon("check")),
    );
  return [
    h(
      ".checklist",
      line("Disputed facts", stats.statuses.disputed, link("/review")),
      line("Quarantined records", stats.statuses.quarantined, link("/review")),
      line("Not yet read for facts", stats.unread_messages),
      line("Waiting for a vector", stats.pending_vectors),
      line("Waiting for the language model", stats.pending_reviews),
    ),
    h("p.muted.small", stats.embedder ? `Vectors by ${stats.embedder}` : "No vectors: search goes by words alone."),
  ];
}

async function tend() {
  const { embedded, episodes, themes, problems } = await post("/tend");
  done(`Tended: ${count(embedded, "vector")}, ${count(episodes, "episode")} and ${count(themes, "theme")}.`);
  if (problems.length) toast(problems.join(" "), { failed: true });
}

function welcome(access, scope) {
  const way = (title, text, code) => card(title, h("p.muted", text), h("pre", code));
  const python = `from engrain import Memory\n\nwith Memory(scope=${JSON.stringify(scope)}) as memory:\n    memory.remember("I live in Porto.")`;
  const command = scope === "default" ? "engrain" : `engrain --scope ${shellWord(scope)}`;
  const lead = "Drop an export of your chats anywhere on this page, or tell it a first fact.";
  const buttons = h(
    ".actions",
    chooseFiles("button.primary", "Choose a file", "memory", access),
    action("button.writes", "Add a fact", addFact),
  );
  return [
    header("Welcome to Engrain", `Nothing is remembered in “${scope}” yet.`),
    h(".card.dropzone", empty("import", "Begin with what you have already said", lead, buttons)),
    h(
      ".columns",
      way(
        "From the command line",
        "Import a file or a folder, then ask.",
        `${command} ingest chats.zip\n${command} recall "Where do I live?"`,
      ),
      way("From your own code", "A few lines give an agent a memory.", python),
    ),
  ];
}

const shellWord = (text) => (/^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
