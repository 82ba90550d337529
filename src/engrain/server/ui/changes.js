// What a person can do to a record.

import { changed, go, here } from "./address.js";
import { patch, post, recordPath, remove } from "./api.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { KINDS, excerpt, isCurrent, optionsOf } from "./records.js";
import { action, field, select, toast } from "./widgets.js";

const HELD_BACK = "Held back as likely junk. It waits in Review.";

export function changeButtons(record) {
  const editable = isCurrent(record) && ["fact", "message"].includes(record.level);
  return h(
    ".actions.writes",
    editable && action("button", "Edit", () => edit(record)),
    editable && action("button", record.pinned ? "Unpin" : "Pin", () => pin(record)),
    !isCurrent(record) && action("button", "Restore", () => restore(record)),
    record.status !== "archived" && action("button", "Forget", () => forget(record)),
    action("button.danger", "Erase", () => erase(record)),
  );
}

export function done(message) {
  changed();
  toast(message);
}

export async function restore(record) {
  await post(`${recordPath(record.id)}/restore`);
  done(record.status === "quarantined" ? "Accepted." : "Restored.");
}

export async function forget(record) {
  const gone = await post(`${recordPath(record.id)}/forget`);
  done(`Forgot ${count(gone.length, "record")}. You can restore from Knowledge, under Records.`);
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

async function edit(record) {
  const text = h("textarea", { rows: 5, required: true, dir: "auto" }, record.text);
  const kind = select(optionsOf(KINDS), record.kind);
  const next = await ask({
    title: `Edit this ${record.level}`,
    content: [
      field("Text", text),
      record.level === "fact" && field("Kind", kind),
      h("p.muted", "The present version stays in its history."),
    ],
    verb: "Save",
    submit: () => patch(recordPath(record.id), { text: text.value, kind: kind.value }),
  });
  if (next) follow(next, "Saved as a new version.");
}

async function pin(record) {
  const next = await patch(recordPath(record.id), { pinned: !record.pinned });
  follow(next, next.pinned ? "Pinned. It will not fade." : "Unpinned.");
}

async function erase(record) {
  const warning =
    "It goes for good, with the words it was taken from and all that was derived from it. This cannot be undone.";
  const gone = await ask({
    title: `Erase this ${record.level}?`,
    content: [h("blockquote.said", excerpt(record)), h("p.muted", warning)],
    verb: "Erase for good",
    dangerous: true,
    submit: () => remove(recordPath(record.id)),
  });
  if (!gone) return;
  go(here({ record: null }), { replace: true });
  done(`Erased ${count(gone.length, "record")}.`);
}

/** A new version has a new id. */
function follow(record, message) {
  go(here({ record: record.id }), { replace: true });
  done(record.status === "quarantined" ? HELD_BACK : message);
}
