// What a person can do to a record.

import { go, here } from "./address.js";
import { patch, post, recordPath } from "./api.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { day } from "./format.js";
import { KINDS, isCurrent, isSummary, optionsOf } from "./records.js";
import { erase, forget } from "./removal.js";
import { action, done, field, select } from "./widgets.js";

/** What to say when a record did not simply become active. */
const OUTCOMES = {
  quarantined: "It is held back as likely junk, and waits in Review.",
  disputed: "It disagrees with another fact, and both wait in Review.",
  superseded: "It is in the history, as a later fact has replaced it.",
  archived: "It stays hidden, as what it stands on is forgotten.",
};

export const outcome = (record, usual) => OUTCOMES[record.status] ?? usual;

export function changeButtons(record) {
  const editable = isCurrent(record) && ["fact", "message"].includes(record.level);
  const restorable = record.status === "superseded" ? record.level === "fact" : !isCurrent(record);
  return h(
    ".actions.writes",
    editable && action("button", "Edit", () => edit(record)),
    editable && action("button", record.pinned ? "Unpin" : "Pin", () => pin(record)),
    restorable && action("button", "Restore", () => restore(record)),
    record.status !== "archived" && action("button", "Forget", () => forget(record)),
    !isSummary(record) && action("button.danger", "Erase", () => erase(record)),
  );
}

export async function addFact() {
  const text = h("textarea", { rows: 3, required: true, dir: "auto", placeholder: "I am allergic to peanuts." });
  const fact = await ask({
    title: "Add a fact",
    content: field("Text", text),
    verb: "Remember",
    submit: () => post("/remember", { text: text.value }),
  });
  if (fact) follow(fact, "Remembered.");
}

async function restore(record) {
  done(outcome(await post(`${recordPath(record.id)}/restore`), "Restored."));
}

async function edit(record) {
  const isFact = record.level === "fact";
  const text = h("textarea", { rows: 4, required: true, dir: "auto" }, record.text);
  // Not `record.text`: a text area changes the ends of lines.
  const before = text.value;
  const kind = select(optionsOf(KINDS), record.kind);
  const meaning = whichEdit(record);
  text.addEventListener("input", () => (meaning.hidden = meaning.disabled = text.value === before));
  const changes = () => ({
    text: text.value === before ? record.text : text.value,
    kind: isFact && KINDS.includes(record.kind) ? kind.value : undefined,
    correction: meaning.querySelector(":checked")?.value === "correction",
  });
  const next = await ask({
    title: `Edit this ${record.level}`,
    content: [
      field("Text", text),
      isFact && [meaning, KINDS.includes(record.kind) && field("Kind", kind)],
      h("p.muted", "The present version stays in its history."),
    ],
    verb: "Save",
    submit: () => patch(recordPath(record.id), changes()),
  });
  if (next?.id === record.id) done("Nothing was changed.");
  else if (next) follow(next, changes().correction ? "Corrected." : "Saved as a new version.");
}

/** Neither is chosen at first, since only the person knows which is meant. */
function whichEdit(record) {
  const choice = (value, label, help) =>
    h(
      "label.choice",
      h("input", { type: "radio", name: "meaning", value, required: true }),
      h("span", h("b", label), h("small.muted", help)),
    );
  return h(
    "fieldset.stack.tight",
    { hidden: true, disabled: true },
    h("legend", "Why the new wording?"),
    choice("correction", "It was wrong", `The old wording was never true. The date stays ${day(record.at)}.`),
    choice("change", "It has changed since", "The old wording held until now."),
  );
}

async function pin(record) {
  const { pinned } = await patch(recordPath(record.id), { pinned: !record.pinned });
  done(pinned ? "Pinned. It will not fade." : "Unpinned.");
}

/** A new version has a new id. */
function follow(record, message) {
  go(here({ record: record.id }), { replace: true });
  done(outcome(record, message));
}
