// What surrounds every view: navigation, the scope, the theme and the key.

import { go, link, param } from "./address.js";
import { dropKey, get, hasKey } from "./api.js";
import { modal } from "./dialogs.js";
import { fill, h, icon } from "./dom.js";
import { number } from "./format.js";
import { badge, iconButton, load, searchBox } from "./widgets.js";

const THEME = "engrain-theme";
const SCOPES_LISTED = 50;

const waiting = h("span.dot", { hidden: true, title: "Something waits for review" });

export function sidebar(views, access) {
  const scope = param("scope") ?? access.scope;
  const item = ([path, { title, symbol }]) =>
    h(
      "a",
      { href: link(path), "aria-current": path === location.pathname && "page", "aria-label": title },
      icon(symbol),
      h("span", title),
      path === "/review" && waiting,
    );
  return [
    h("a.brand", { href: link("/") }, h("img", { src: "/ui/icon.svg", alt: "" }), "Engrain"),
    h(
      "button.scope",
      { onclick: () => chooseScope(scope), title: "Switch scope" },
      h("small", "Scope"),
      h("b", scope),
      icon("choose"),
    ),
    h("nav", { "aria-label": "Views" }, Object.entries(views).map(item)),
    h(
      "footer",
      access.write ? h("small.muted.version", `Version ${access.version}`) : badge("Read only"),
      hasKey() && h("button.quiet.lock", { onclick: lock }, "Lock"),
      iconButton("theme", "Switch between light and dark", switchTheme),
    ),
  ];
}

export async function markWaiting() {
  // The view beside it reports a server that fails.
  const page = await get("/records", { status: ["disputed", "quarantined"], limit: 1 }).catch(() => null);
  waiting.hidden = !page?.items.length;
}

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
  dispatchEvent(new Event("themed"));
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(THEME) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, next);
  applyTheme();
}

function lock() {
  dropKey();
  location.replace(link("/"));
}

function chooseScope(current) {
  const [box, input] = searchBox("Find a scope, or name a new one", { type: "text" });
  const list = h(".menu");
  const open = (scope) => {
    dialog.close();
    go(link(location.pathname, { scope }));
  };
  const choice = (scope, label) =>
    h("button", { type: "button", "aria-current": scope === current && "true", onclick: () => open(scope) }, label);
  const onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) open(input.value.trim());
  };
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = modal("Switch scope", h("form.stack", { onsubmit }, box, load(listed), h(".actions.end", cancel)));

  async function listed() {
    const scopes = await get("/scopes");
    input.oninput = () => {
      const typed = input.value.trim();
      const found = scopes.filter((scope) => scope.toLowerCase().includes(typed.toLowerCase()));
      // What Enter opens comes first.
      const others = found.filter((scope) => scope !== typed);
      fill(
        list,
        typed ? choice(typed, scopes.includes(typed) ? typed : `Open “${typed}”, which is empty`) : null,
        others.slice(0, SCOPES_LISTED).map((scope) => choice(scope, scope)),
        others.length > SCOPES_LISTED && h("p.muted", `Type to search ${number(others.length - SCOPES_LISTED)} more.`),
      );
    };
    input.oninput();
    return list;
  }
}
