// Conversations and coding sessions, each with its handoff and its work log.

import { link, param } from "../address.js";
import { PAGE, get, post } from "../api.js";
import { h } from "../dom.js";
import { count, day, moment } from "../format.js";
import { excerpt, recordLink, speaker } from "../records.js";
import { badge, block, disclosure, empty, header, load, paged, tabs } from "../widgets.js";

const TABS = { log: "Work log", messages: "Messages" };

export function sessions() {
  const name = param("name");
  if (name) return session(name);
  const none = h(".card", empty("sessions", "No sessions yet", "Conversations appear here as they are stored."));
  const read = (cursor) => get("/work/sessions", { limit: PAGE, cursor });
  return [
    header("Sessions", "Each conversation or coding session, the latest first."),
    paged(read, sessionRow, none, undefined, "sessions"),
  ];
}

function sessionRow({ name, title, first, last, messages, steps, source, folder }) {
  const when = day(first) === day(last) ? moment(first) : `${day(first)} to ${day(last)}`;
  const facts = [when, count(messages, "message"), steps > 0 && count(steps, "step"), source, folder];
  return h(
    ".row.linked",
    h("a.said", { href: link("/sessions", { name, tab: steps ? "log" : null }), dir: "auto" }, title || name),
    h(
      ".meta",
      h(
        "span.dotted",
        facts.filter(Boolean).map((fact) => h("bdi", fact)),
      ),
    ),
  );
}

function session(name) {
  const tab = param("tab") === "log" ? "log" : "messages";
  const beside = h(
    "section.card.padded.stack.context",
    { "aria-label": "Handoff" },
    h("h2", "Handoff: what an agent would be told"),
    load((signal) => handoff(name, signal)),
  );
  return [
    header("Session", name, h("a", { href: link("/sessions") }, "All sessions")),
    tabs("/sessions", TABS, tab, { name }),
    h(".columns.results", tab === "log" ? workLog(name) : messages(name), beside),
  ];
}

async function handoff(name, signal) {
  const { text, hits } = await post("/work/handoff", { session: name }, signal);
  // For a session that has nothing to hand over, the latest other one answers.
  const isOurs = hits.some(({ record }) => record.session === name && record.level !== "fact");
  return isOurs ? block(text) : h("p.muted", "This session has nothing to hand over.");
}

function messages(name) {
  const read = (cursor) => get("/records", { session: name, level: "message", limit: PAGE, cursor });
  const turn = (message) =>
    h(".row.linked", h(".meta", h("b", speaker(message)), moment(message.at)), recordLink(message));
  return paged(read, turn, h("p.muted", "This session has no messages."), undefined, "messages");
}

function workLog(name) {
  async function read(start = 0) {
    const items = await get("/work/log", { session: name, start, limit: PAGE });
    return { items, next: items.length === PAGE ? start + PAGE : null };
  }
  return paged(read, entryRow, h("p.muted", "Nothing was logged."), undefined, "log");
}

function entryRow({ request, files, commands, open_items, conclusion }) {
  const failures = commands.filter(({ failed }) => failed).length;
  const ran = `Ran ${count(commands.length, "command")}${failures ? `, of which ${failures} failed` : ""}`;
  return h(
    "article.row.entry",
    request ? [h(".meta", moment(request.at)), h("b", recordLink(request))] : h("b", "Without a request"),
    files.length > 0 && h("p.small", "Edited ", codes(files)),
    commands.length > 0 && disclosure("details.aside", ran, () => h(".stack", commands.map(command)), commands[0].id),
    open_items.length > 0 && h("p.small", `Left to do: ${open_items.join("; ")}`),
    conclusion && h("blockquote.small", recordLink(conclusion, excerpt(conclusion).split("\n\n")[0])),
  );
}

function command({ text, failed, error, commit, fix }) {
  const state = failed ? badge("Failed", "bad") : failed === null ? badge("No result") : null;
  const done = fix && [...fix.files, ...fix.commands];
  return h(
    ".stack.tight",
    h("div", h("code", excerpt({ text })), " ", state),
    Boolean(error) && h("p.problem.small", error),
    Boolean(commit) && h("p.muted.small", `Committed ${commit}`),
    fix && h("p.muted.small", "Passed later", done.length > 0 && [", after ", codes(done)]),
  );
}

const codes = (names) => names.map((name, place) => [place > 0 && ", ", h("code", name)]);
