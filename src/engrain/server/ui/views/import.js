// Files to import, how far each has come, and what each import did.

import { link } from "../address.js";
import { PAGE, get, post, remove } from "../api.js";
import { ask } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { capital, count, moment, number, percent } from "../format.js";
import { chooseFiles, isUnderWay, unsent } from "../uploads.js";
import { action, badge, done, empty, failure, header, paged } from "../widgets.js";
import { removeDocument } from "./documents.js";

const POLL_MS = 500;
const STATES = { waiting: "", running: "info", interrupted: "bad", done: "good", failed: "bad", cancelled: "" };

export function importing({ access, signal }) {
  const lead =
    "Exports of ChatGPT, Claude and other memories, agents' transcripts, or notes. What is already here is not added twice.";
  const buttons = h(
    ".actions",
    chooseFiles("button.primary", "Choose a file", "memory", access),
    chooseFiles("button", "Add to the wiki", "wiki", access),
  );
  const finished = h("div");
  return [
    header(
      "Import",
      access.write ? "Bring in what you have already said." : "This key can only read, so it cannot import.",
    ),
    h(".card.dropzone.writes", empty("import", "Drop a file anywhere", lead, buttons)),
    h(
      ".stack",
      { role: "log", "aria-label": "Imports" },
      watchedJobs(signal, (underWay) => fill(finished, imports(underWay))),
      finished,
    ),
  ];
}

/** The uploads that have not become imports. `onEnd` hears the names of those under way, at first and as any ends. */
function watchedJobs(signal, onEnd) {
  const box = h(".stack");
  const list = h(".card.rows");
  const more = action("button.more", "Show more uploads", () => poll((limit += PAGE)));
  const rows = new Map();
  let limit = PAGE;
  let timer;
  let turn = 0;
  let before;

  async function poll() {
    clearTimeout(timer);
    const mine = ++turn;
    try {
      const served = await get("/jobs", { imported: false, limit }, signal);
      if (mine !== turn) return;
      const jobs = [...unsent(), ...served];
      show(jobs);
      more.hidden = served.length < limit;
      const underWay = jobs.filter(isUnderWay);
      const state = underWay.map(({ id }) => id).join();
      if (state !== before) onEnd(underWay.map(({ name }) => name));
      before = state || (underWay.length ? undefined : "");
      if (underWay.length) timer = setTimeout(poll, POLL_MS);
    } catch (error) {
      if (!signal.aborted) fill(box, failure(error, poll));
    }
  }

  // Rows are kept from one poll to the next, so that a button does not vanish under the pointer or lose the focus.
  function show(jobs) {
    const shown = jobs.map((job) => {
      const key = job.id ?? job;
      if (rows.get(key)?.state !== job.state) rows.set(key, jobRow(job));
      rows.get(key).advance(job);
      return rows.get(key).element;
    });
    if (shown.length !== list.children.length || shown.some((row, place) => row !== list.children[place]))
      fill(list, shown);
    if (box.firstChild !== list || !shown.length) fill(box, shown.length > 0 && [list, more]);
  }

  // A small file may be imported between two polls, and never be seen under way.
  addEventListener("uploading", () => poll((before = undefined)), { signal });
  poll();
  return box;
}

function jobRow(job) {
  const [bar, stage] = [h("progress", { "aria-label": `Progress of ${job.name}` }), h("p.muted.small")];
  const call = (label, work) =>
    action("button.writes", label, () => work().then(() => dispatchEvent(new Event("uploading"))));
  const stop = () => remove(`/jobs/${job.id}`);
  const source = job.result?.sources?.[0];
  const buttons = [
    Boolean(job.id) && isUnderWay(job) && call("Stop", stop),
    job.state === "interrupted" && [call("Resume", () => post(`/jobs/${job.id}/resume`)), call("Give up", stop)],
    // Not an undo: the wiki keeps no earlier text of a document that was replaced.
    source && action("button.writes", "Remove", () => removeDocument({ name: source })),
  ];
  const element = h(
    "article.row",
    heading(job.name, job.created_at, badge(capital(job.state), STATES[job.state]), buttons),
    isUnderWay(job) && [bar, stage],
    job.state === "interrupted" && h("p.muted", "The server stopped before it had all been imported."),
    job.state === "cancelled" && h("p.muted", "What it had stored stays, unless you undo that below."),
    job.error && h("p.problem", job.error.message),
    job.result && (job.into === "wiki" ? compiled(job.result) : ingested(job.result)),
  );
  const advance = ({ stage: name, done: got, total }) => {
    if (total) Object.assign(bar, { max: total, value: got });
    else bar.removeAttribute("value");
    const stored = job.into !== "wiki" && name && name !== "Reading" ? ". Its text can already be searched." : "";
    stage.textContent = `${capital(name || job.state)} ${total ? percent(got / total) : got ? number(got) : ""}${stored}`;
  };
  return { element, state: job.state, advance };
}

function imports(underWay) {
  async function read(cursor) {
    const { items, next } = await get("/imports", { limit: PAGE, cursor });
    return { items: items.filter(({ name, report }) => report || !underWay.includes(name)), next };
  }
  return paged(read, importRow, null, undefined, "imports");
}

function importRow({ id, name, at, report }) {
  const button = action("button.writes", "Undo", () => undo(id, name));
  return h(
    "article.row",
    heading(name, at, report ? badge("Done", "good") : badge("Unfinished", "warn"), button),
    report ? ingested(report) : h("p.muted", "It did not finish. Importing it again adds whatever is missing."),
  );
}

async function undo(id, name) {
  const text = "All that it added is removed, and what it replaced holds again. You can import it again later.";
  const result = await ask({
    title: `Undo the import of ${name}?`,
    content: h("p.muted", text),
    verb: "Undo the import",
    dangerous: true,
    submit: () => remove(`/imports/${id}`),
  });
  if (result !== undefined) done(`Undid the import of ${name}.`);
}

function heading(name, at, state, buttons) {
  return h(".spread", h(".actions", h("b", name), state, at && h("span.meta", moment(at))), h(".actions", buttons));
}

const summary = (text, path) => h("p.muted", text, " ", h("a", { href: link(path) }, "Have a look"));
const problemsOf = ({ problems, guesses }) => [
  problems.map((problem) => h("p.problem", problem)),
  guesses.map((guess) => h("p.muted", guess)),
];

function compiled(result) {
  const text = `Made ${count(result.created.length, "page")} and updated ${number(result.updated.length)}.`;
  return [summary(result.unchanged ? "The wiki already has it." : text, "/wiki"), problemsOf(result)];
}

function ingested(result) {
  const { added, facts, skipped, unreadable, other_files: others } = result;
  const counted = (counts) => Object.entries(counts).map(([name, times]) => `${name} (${number(times)})`);
  const formats = Object.keys(result.formats);
  const files = formats.length === 1 && result.formats[formats[0]] === 1 ? formats : counted(result.formats);
  const leftOut = [...counted(result.skip_reasons), ...(others ? [`${count(others, "file")} of no known format`] : [])];
  return [
    summary(`Added ${count(added, "record")} and drew ${count(facts, "fact")}; skipped ${number(skipped)}.`, "/"),
    files.length > 0 && h("p.muted", `Read as ${files.join(", ")}.`),
    leftOut.length > 0 && h("p.muted", `Left out: ${leftOut.join(", ")}.`),
    unreadable > 0 && h("p.problem", `${count(unreadable, "entry", "entries")} could not be read.`),
    problemsOf(result),
  ];
}
