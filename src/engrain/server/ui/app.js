// Draws the view that the address names, and follows links without loading the page again.

import { go, here, link, note, param } from "./address.js";
import { get, hasKey } from "./api.js";
import { fill, h } from "./dom.js";
import { drawer, showRecord } from "./drawer.js";
import { leavePlace, refocus, watchFocus } from "./place.js";
import { applyTheme, markWaiting, sidebar } from "./shell.js";
import { acceptDrops } from "./uploads.js";
import { graph } from "./views/graph.js";
import { importing } from "./views/import.js";
import { knowledge } from "./views/knowledge.js";
import { overview } from "./views/overview.js";
import { review } from "./views/review.js";
import { search } from "./views/search.js";
import { sessions } from "./views/sessions.js";
import { wiki } from "./views/wiki.js";
import { failure, settled } from "./widgets.js";

const VIEWS = {
  "/": { title: "Overview", symbol: "overview", draw: overview },
  "/recall": { title: "Search", symbol: "search", draw: search },
  "/knowledge": { title: "Knowledge", symbol: "knowledge", draw: knowledge },
  "/sessions": { title: "Sessions", symbol: "sessions", draw: sessions },
  "/review": { title: "Review", symbol: "review", draw: review },
  "/knowledge-graph": { title: "Graph", symbol: "graph", draw: graph, measures: true },
  "/wiki": { title: "Wiki", symbol: "wiki", draw: wiki },
  "/import": { title: "Import", symbol: "import", draw: importing },
};

const KEY_CHECK_MS = 15_000;

const side = h("aside.sidebar");
const main = h("main", { tabindex: -1 });
const viewAddress = () => here({ record: null });

let access;
let drawn;
let life;

/** With `smoothly`, the old view stays until the new one has its data, so that the page keeps its place. */
async function drawView({ smoothly = false } = {}) {
  const view = VIEWS[location.pathname] ?? VIEWS["/"];
  life?.abort();
  const { signal } = (life = new AbortController());
  drawn = viewAddress();
  document.title = `${view.title} · Engrain`;
  if (!smoothly) {
    leavePlace();
    document.querySelector(".toast:has(.undo)")?.remove();
    fill(side, sidebar(VIEWS, access));
  }
  markWaiting();
  const content = view.draw({ signal, access, scope: param("scope") ?? access.scope });
  if (smoothly && !view.measures) await settled();
  if (signal.aborted) return;
  fill(main, content);
  if (smoothly) return findFocus();
  scrollTo(0, 0);
  if (!drawer.open) (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
}

/** A change draws anew whatever had the focus. */
function findFocus() {
  if (document.activeElement === document.body || !document.activeElement.checkVisibility()) refocus(main);
}

function clearScreen() {
  life?.abort();
  fill(document.body);
}

function moved() {
  showRecord();
  if (viewAddress() !== drawn) drawView();
}

function followLink(event) {
  const anchor = event.target.closest("a[href]");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  // The first click of a double one may have moved this link under the pointer.
  if (event.detail > 1) return;
  // A record opens over the view as it is now, which may have changed since the link was made.
  go(anchor.dataset.record ? here({ record: anchor.dataset.record }) : anchor.href);
}

function jumpToSearch(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select, dialog"))
    return;
  event.preventDefault();
  if (location.pathname === "/recall") main.querySelector("[data-first]").focus();
  else go(link("/recall"));
}

async function start() {
  try {
    access = await get("/me");
  } catch (error) {
    return fill(document.body, h(".starting", failure(error, start)));
  }
  if (!param("scope")) note({ scope: access.scope });
  document.body.classList.toggle("read-only", !access.write);
  fill(document.body, h("button.skip", { onclick: () => main.focus() }, "Skip to content"), side, main, drawer);
  addEventListener("click", followLink);
  addEventListener("keydown", jumpToSearch);
  addEventListener("popstate", moved);
  addEventListener("moved", moved);
  addEventListener("noted", () => (drawn = viewAddress()));
  addEventListener("changed", () => {
    showRecord();
    drawView({ smoothly: true });
  });
  addEventListener("stale", () => drawView({ smoothly: true }));
  drawer.addEventListener("close", findFocus);
  watchFocus(main);
  // So that a screen left open does not outlast its key. A server that is down is reported by the next click.
  setInterval(() => hasKey() && get("/me").catch(() => null), KEY_CHECK_MS);
  // Another key may have other rights and scopes.
  addEventListener("unlocked", () => location.reload(), { once: true });
  acceptDrops(access);
  moved();
}

addEventListener("locked", clearScreen);
// The back/forward cache would bring the page back as it was, though it has since been locked or its records erased.
addEventListener("pagehide", clearScreen);
addEventListener("pageshow", (event) => event.persisted && location.reload());

applyTheme();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", applyTheme);
start();
