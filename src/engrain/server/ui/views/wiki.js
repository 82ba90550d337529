// The wiki's pages, its documents and its lint report.

import { here, link, note, param } from "../address.js";
import { PAGE, get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, count, day, number } from "../format.js";
import { markdown } from "../markdown.js";
import { marked, recordLink } from "../records.js";
import { chooseFiles } from "../uploads.js";
import { badge, empty, header, load, paged, searchBox, tabs, whenTyped } from "../widgets.js";
import { documents } from "./documents.js";

const TABS = { pages: "Pages", documents: "Documents", lint: "Lint report" };
const MOST_FILES_READ_UNASKED = 100;
const REMARKS = {
  broken: "Broken links",
  orphans: "Orphans",
  stale: "Stale pages",
  unreadable: "Unreadable",
  suggestions: "Suggested links",
};

const pageAddress = (name) => link("/wiki", { page: name.replace(/#.*|\.md$/g, "") });
const pageLink = (name, label) => h("a", { href: pageAddress(name) }, label);

export function wiki({ access }) {
  const tab = Object.hasOwn(TABS, param("tab")) ? param("tab") : "pages";
  const content = load(async () => {
    if (!(await get("/wiki/sources", { limit: 1 })).length) {
      const lead = "Drop Markdown, text, HTML or PDF files here. They become linked pages that cite their sources.";
      return h(".card.dropzone", empty("wiki", "No pages yet", lead));
    }
    const draw = { pages, documents, lint }[tab];
    return [tabs("/wiki", TABS, tab), draw(access)];
  });
  return [
    header("Wiki", "Pages compiled from your documents.", chooseFiles("button", "Add documents", "wiki", access)),
    content,
  ];
}

function pages() {
  const name = param("page") ?? "index";
  const shown = h(".stack");
  const [box, input] = searchBox("Search the wiki", { value: param("q"), oninput: whenTyped(show) });

  function show() {
    const query = input.value.trim();
    note({ q: query || null });
    load((signal) => (query ? found(query, signal) : name === "index" ? index() : article(name, signal)), shown);
  }

  const entry = (page) =>
    h(
      "a",
      { href: pageAddress(page.name), "aria-current": page.name === name && "page" },
      h("span", page.title),
      h("small.muted", page.type),
    );
  show();
  if (name === "index") return h(".stack", box, shown);
  return h(".columns.library", box, shown, paged(listPages, entry, null, h("nav.menu", { "aria-label": "Pages" })));
}

const listPages = (cursor) => get("/wiki/pages", { limit: PAGE, cursor });

/** The index page holds the whole wiki, so this lists the same a part at a time. */
function index() {
  const read = async (cursor) => {
    const { items, next } = await listPages(cursor);
    return { items: items.filter((page) => page.type !== "index"), next };
  };
  const row = ({ name, title, type, opening }) =>
    h(
      "article.row",
      h(".actions", h("b", { dir: "auto" }, pageLink(name, title)), badge(capital(type))),
      h("p.muted", { dir: "auto" }, opening),
    );
  const none = empty("wiki", "No pages to show", "The documents can still be searched, and read under Documents.");
  return paged(read, row, h(".card", none), h(".card.rows"), "pages");
}

async function article(name, signal) {
  const page = await get("/wiki/page", { name }, signal).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!page) return h(".card", empty("wiki", "No such page", `The sources of “${name}” may have changed or gone.`));
  const citation = (mark) => {
    const cited = page.citations.find((each) => each.number === mark);
    if (!cited) return `[${mark}]`;
    return h(
      "sup",
      h("a", { href: here({ record: cited.passage }), "data-record": cited.passage, title: cited.source }, `[${mark}]`),
    );
  };
  return h(
    "article.card.prose",
    h(
      ".meta",
      badge(capital(page.type)),
      page.by_model && badge("Written by a model", "info"),
      `Updated ${day(page.updated)}`,
    ),
    markdown(page.text, { page: pageLink, citation }),
  );
}

async function found(query, signal) {
  const ranked = await post("/wiki/search", { query, limit: 10, explain: true }, signal);
  const hits = ranked.filter((hit) => hit.explanation.relevant);
  if (!hits.length) return h(".card", empty("search", "Nothing found", "The wiki says nothing like that."));
  const row = ({ record, page, source, heading, explanation }) =>
    h(
      ".row",
      h("b", page ? pageLink(page, heading || page.split("/").at(-1)) : heading || source),
      recordLink(record, marked(explanation)),
      h("p.why", explanation.reasons.join(" ")),
      h(".meta", source ?? `Page ${page}`),
    );
  return h(".card.rows", hits.map(row));
}

/** The report is stored, but only reading a source's file shows that it has changed. So many files wait to be asked for. */
function lint() {
  const box = h(".stack", { tabindex: -1 });
  const part = (start, files) => get("/wiki/lint", { start, limit: PAGE, files });
  const withFiles = async () => lintReport(await part(0, true), (start, kind) => part(start, kind === "stale"));
  return load(async () => {
    if (param("files")) return withFiles();
    const first = await part(0, false);
    if (first.files > 0 && first.files <= MOST_FILES_READ_UNASKED) return withFiles();
    const compare = () => {
      note({ files: 1 });
      load(withFiles, fill(box)).focus({ preventScroll: true });
    };
    const offer = h(
      ".card.padded.spread",
      h("p", `Pages whose source has changed on disk are not listed yet, as that means reading ${count(first.files, "file")}.`),
      h("button", { type: "button", onclick: compare }, "Compare the files"),
    );
    return [first.files > 0 && offer, lintReport(first, (start) => part(start, false), first.files > 0)];
  }, box);
}

/** `later` reads the report from a start on, for one kind of remark. */
function lintReport(report, later, filesUnread = false) {
  const remark = ({ page, detail, line }) =>
    h(".row", h("b", pageLink(page, page), line && `, line ${line}`), h("p.muted", detail));
  const section = ([kind, title]) => {
    async function read(start = 0) {
      const part = start ? await later(start, kind) : report;
      return { items: part[kind], next: start + PAGE < part.totals[kind] ? start + PAGE : null };
    }
    return report.totals[kind] > 0 && h("section.stack", h("h2", title), paged(read, remark));
  };
  const total = (kind) => (kind === "stale" && filesUnread ? "?" : number(report.totals[kind]));
  const figure = ([kind, title]) => h(".card.padded.figure", h("h2", title), h("b", total(kind)));
  const kinds = Object.entries(REMARKS);
  return [
    h(".columns.five", kinds.map(figure)),
    h("p.muted.small", `${count(report.pages, "page")} checked.`),
    kinds.map(section),
  ];
}
