// Modal questions.

import { h } from "./dom.js";
import { field } from "./widgets.js";

export function modal(title, ...content) {
  const dialog = h("dialog.modal", { "aria-label": title, onclose: () => dialog.remove() }, h("h2", title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Stays open, with what was typed, until `submit` succeeds. Gives its result, or undefined if cancelled. */
export function ask({ title, content, verb, submit, dangerous = false, required = false }) {
  const problem = h("p.problem", { role: "alert" });
  const cancel = h("button", { type: "button", autofocus: dangerous, onclick: () => dialog.close() }, "Cancel");
  const confirm = h(dangerous ? "button.danger.solid" : "button.primary", verb);
  const form = h("form.stack", content, h("footer", problem, h(".actions.end", !required && cancel, confirm)));
  const dialog = modal(title, form);
  // The focus may be on a button at the end, but reading begins at the top.
  dialog.scrollTop = 0;
  if (required) dialog.setAttribute("closedby", "none");
  let work;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true";
    try {
      await (work = submit());
      dialog.close();
    } catch (error) {
      work = undefined;
      problem.textContent = error.message;
      confirm.ariaDisabled = null;
    }
  });
  // If it is closed while the work is under way, the caller still hears how that ends.
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(work)));
}

export function askForKey(tryKey, reason) {
  const key = h("input", { type: "password", required: true, autocomplete: "off" });
  const help = h(
    "p.muted",
    "Make one with ",
    h("code", "engrain keys create --write"),
    ". It is kept until you close this tab.",
  );
  return ask({
    title: "This server needs a key",
    content: [reason && h("p.problem", reason), help, field("Key", key)],
    verb: "Unlock",
    required: true,
    submit: () => tryKey(key.value.trim()),
  });
}
