// The pieces that all views share.

import { changed, link } from "./address.js";
import { fill, h, icon } from "./dom.js";
import { unfolded } from "./place.js";

const TOAST_MS = 5000;
const TYPING_MS = 160;

const loading = new Set();

/** Waits until all that `load` began has been drawn. */
export async function settled() {
  while (loading.size) await Promise.all(loading);
}

/** A box that shows what `draw` gives; until then a placeholder, and on failure the reason. */
export function load(draw, box = h(".stack")) {
  box.loader?.abort();
  const { signal } = (box.loader = new AbortController());
  box.setAttribute("aria-busy", "true");
  if (!box.firstChild) box.append(h(".skeleton", h("i"), h("i"), h("i")));
  const work = (async () => draw(signal))()
    .catch((error) => failure(error, () => load(draw, fill(box))))
    .then((content) => {
      loading.delete(work);
      if (!signal.aborted) fill(box, content).removeAttribute("aria-busy");
    });
  loading.add(work);
  return box;
}

export function failure(error, retry) {
  const again = h("button", { type: "button", onclick: retry }, "Try again");
  return h(".failure", { role: "alert" }, icon("alert"), h("p", error.message), again);
}

/** A listing, one page at a time. `read` takes a cursor. With a `key`, it shows as many pages after a change. */
export function paged(read, draw, nothing, list = h(".card.rows"), key = null) {
  return load(async () => {
    let page = await read();
    if (!page.items.length && !page.next) return nothing;
    const items = [...page.items];
    let pages = 1;
    for (; page.next && pages < (unfolded.get(key) ?? 1); pages++) items.push(...(page = await read(page.next)).items);
    const more = action("button.more", "Show more", async () => {
      page = await read(page.next);
      if (key) unfolded.set(key, ++pages);
      const added = page.items.map(draw);
      list.append(...added);
      more.hidden = !page.next;
      if (added.length) focusIn(added[0]);
    });
    return [fill(list, items.map(draw)), page.next && more];
  });
}

function focusIn(element) {
  (element.querySelector("a, summary") ?? element).focus({ preventScroll: true });
}

/** A button that runs one piece of work at a time, and says so if it fails. */
export function action(spec, label, work) {
  const button = h(spec, { type: "button" }, label);
  // By the second click of a double one, or the repeat of a held key, another button may have taken this one's place.
  button.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  button.addEventListener("click", async (event) => {
    if (button.ariaDisabled || event.detail > 1) return;
    button.ariaDisabled = "true";
    try {
      await work();
    } catch (error) {
      toast(error.message, { failed: true });
    } finally {
      button.ariaDisabled = null;
    }
  });
  return button;
}

/** Reports a change, and has the page read again. */
export function done(message, options) {
  changed();
  toast(message, options);
}

/** One that can be undone stays until the next, or until another view is drawn. */
export function toast(message, { failed = false, undo = null } = {}) {
  document.querySelector(".toast")?.remove();
  const close = iconButton("close", "Dismiss", () => note.remove());
  const note = h(
    ".toast",
    { role: failed ? "alert" : "status" },
    icon(failed ? "alert" : "check"),
    h("p", message),
    undo && action("button.undo", "Undo", undo),
    close,
  );
  // All that is outside an open dialog is covered by it.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(note);
  if (!failed && !undo) setTimeout(() => note.remove(), TOAST_MS);
}

/** Content that is read only when it is first opened. With a `key`, it stays open after a change. */
export function disclosure(spec, summary, draw, key = null) {
  const open = unfolded.get(key) === true;
  const details = h(spec, { open }, h("summary", summary), open && draw());
  if (!open) details.addEventListener("toggle", () => details.append(draw()), { once: true });
  if (key) details.addEventListener("toggle", () => unfolded.set(key, details.open));
  return details;
}

export function whenTyped(work) {
  let timer;
  return ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => target.isConnected && work(), TYPING_MS);
  };
}

export function searchBox(label, attributes) {
  const input = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    ...attributes,
  });
  return [h(".search-box", icon("search"), input), input];
}

/** `options` are pairs of a value and its label. */
export function select(options, chosen, attributes = {}) {
  const items = options.map(([value, label]) => h("option", { value, selected: value === (chosen ?? "") }, label));
  return h("select", attributes, items);
}

export function tabs(path, labels, current, values = {}) {
  const tab = ([name, label]) =>
    h("a", { href: link(path, { ...values, tab: name }), "aria-current": name === current && "page" }, label);
  return h("nav.tabs", { "aria-label": "Sections" }, Object.entries(labels).map(tab));
}

export function header(title, lead, ...actions) {
  return h("header.view-header", h("div", h("h1", title), h("p.muted", lead)), h(".actions", actions));
}

export function empty(symbol, title, text, ...actions) {
  return h(".empty", h("span.halo", icon(symbol)), h("h2", title), h("p.muted", text), actions);
}

export function iconButton(symbol, label, onclick) {
  return h("button.quiet.square", { type: "button", "aria-label": label, title: label, onclick }, icon(symbol));
}

/** The exact text, with each line set apart from the next. */
export function block(text) {
  return h(
    "pre.block",
    { tabindex: 0 },
    text.split(/(?<=\n)/).map((line) => h("span", line)),
  );
}

export const field = (label, control) => h("label.field", h("span", label), control);
export const card = (title, ...content) => h("section.card.padded.stack", h("h2", title), content);
export const meter = (share) => h("span.meter", { "--share": share, "aria-hidden": "true" });
export const badge = (text, tone = "") => h("span.badge", { "data-tone": tone }, text);

/** Pairs of a name and a value. Those with no value are left out. */
export function properties(pairs) {
  const known = pairs.filter(([, value]) => value);
  return h(
    "dl.properties",
    known.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}
