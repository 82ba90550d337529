// Files to import, and how far each has come.

import { link } from "../address.js";
import { get, post, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, count, number, percent } from "../format.js";
import { chooseFiles, unsent } from "../uploads.js";
import { action, badge, empty, failure, header } from "../widgets.js";

const POLL_MS = 500;
const STATES = { waiting: "", running: "info", interrupted: "bad", done: "good", failed: "bad", cancelled: "" };

const isUnderWay = (job) => ["waiting", "running"].includes(job.state);

export function importing({ access, signal }) {
  const lead =
    "Exports of ChatGPT, Claude and other memories, agents' transcripts, or notes. What is already here is not added twice.";
  const buttons = h(
    ".actions",
    chooseFiles("button.primary", "Choose a file", "memory", access),
    chooseFiles("button", "Add to the wiki", "wiki", access),
  );
  return [
    header(
      "Import",
      access.write ? "Bring in what you have already said." : "This key can only read, so it cannot import.",
    ),
    h(".card.dropzone.writes", empty("import", "Drop a file anywhere", lead, buttons)),
    watchedJobs(signal),
  ];
}

function watchedJobs(signal) {
  const box = h("div");
  const list = h(".card.rows", { role: "log", "aria-label": "Imports" });
  const rows = new Map();
  let timer;
  let turn = 0;

  async function poll() {
    clearTimeout(timer);
    const mine = ++turn;
    try {
      const served = await get("/jobs", {}, signal);
      if (mine !== turn) return;
      const jobs = [...unsent(), ...served];
      show(jobs);
      if (jobs.some(isUnderWay)) timer = setTimeout(poll, POLL_MS);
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
    if (box.firstChild !== list) fill(box, shown.length > 0 && list);
  }

  addEventListener("uploading", poll, { signal });
  poll();
  return box;
}

function jobRow(job) {
  const [bar, stage] = [h("progress", { "aria-label": `Progress of ${job.name}` }), h("p.muted.small")];
  const stop = job.id && isUnderWay(job) ? action("button.writes", "Stop", () => remove(`/jobs/${job.id}`)) : null;
  const resume = () => post(`/jobs/${job.id}/resume`).then(() => dispatchEvent(new Event("uploading")));
  const element = h(
    "article.row",
    h(".spread", h(".actions", h("b", job.name), badge(capital(job.state), STATES[job.state])), stop),
    isUnderWay(job) && [bar, stage],
    job.state === "interrupted" && [
      h("p.muted", "The server stopped before it had all been imported."),
      h(".actions", action("button.writes", "Resume", resume)),
    ],
    job.state === "cancelled" && h("p.muted", "What it had stored stays."),
    job.error && h("p.problem", job.error.message),
    job.result && outcome(job.result),
  );
  const advance = ({ stage: name, done, total }) => {
    if (total) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
    stage.textContent = `${capital(name || "starting")} ${total ? percent(done / total) : done ? number(done) : ""}`;
  };
  return { element, state: job.state, advance };
}

function outcome(result) {
  const [text, path] =
    "added" in result
      ? [
          `Added ${count(result.added, "record")} and drew ${count(result.facts, "fact")}; skipped ${number(result.skipped)}.`,
          "/",
        ]
      : [`Made ${count(result.created.length, "page")} and updated ${number(result.updated.length)}.`, "/wiki"];
  const reasons = Object.entries(result.skip_reasons ?? {}).map(([reason, times]) => `${reason} (${number(times)})`);
  return [
    h("p.muted", text, " ", h("a", { href: link(path) }, "Have a look")),
    reasons.length > 0 && h("p.muted", `Skipped: ${reasons.join(", ")}.`),
    result.unreadable > 0 && h("p.problem", `${count(result.unreadable, "entry", "entries")} could not be read.`),
    result.problems.map((problem) => h("p.problem", problem)),
  ];
}
