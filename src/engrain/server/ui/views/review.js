// Conflicts and quarantined records, each settled in one click, which can be undone.

import { PAGE, get, post, recordPath } from "../api.js";
import { outcome } from "../changes.js";
import { h } from "../dom.js";
import { capital, clipped, topicName, words } from "../format.js";
import { meta, recordLink } from "../records.js";
import { action, badge, done, empty, header, load } from "../widgets.js";

// After a decision the next item moves under the pointer, and must be seen before it can be decided.
const PAUSE_MS = 500;

let justDecided = false;

export function review({ signal }) {
  addEventListener("keydown", undoByKey, { signal });
  return [header("Review", "What the memory is unsure of, for you to settle."), load(queue, h(".stack.loose"))];
}

function undoByKey(event) {
  if (event.key === "z" && (event.ctrlKey || event.metaKey) && !event.target.closest("dialog"))
    document.querySelector(".toast .undo")?.click();
}

/** A button for a decision. `decide` gives what to say of it. */
function decision(label, decide, undo) {
  const undone = async () => {
    await undo();
    done("Undone.");
  };
  const button = action("button.writes", label, async () => {
    const message = await decide();
    justDecided = true;
    done(message, { undo: undone });
  });
  if (justDecided) {
    button.ariaDisabled = "true";
    setTimeout(() => (button.ariaDisabled = justDecided = null), PAUSE_MS);
  }
  return button;
}

async function queue() {
  const [conflicts, held] = await Promise.all([
    get("/conflicts", { limit: PAGE }),
    get("/records", { status: "quarantined", limit: PAGE }),
  ]);
  if (!conflicts.length && !held.items.length) {
    return h(
      ".card",
      empty(
        "check",
        "Nothing to review",
        "Facts that disagree, and records that look like junk, will wait for you here.",
      ),
    );
  }
  const section = (title, lead, content, more) =>
    h(
      "section.stack",
      h("div", h("h2", title), h("p.muted", lead)),
      content,
      more && h("p.muted", "More will follow as you settle these."),
    );
  return [
    conflicts.length > 0 &&
      section(
        "Conflicts",
        "Both are recalled, marked as disputed, until you choose.",
        conflicts.map(conflictCard),
        conflicts.length === PAGE,
      ),
    held.items.length > 0 &&
      section(
        "Quarantine",
        "These are never recalled unless you accept them.",
        h(".card.rows", held.items.map(heldRow)),
        Boolean(held.next),
      ),
  ];
}

const quoted = ({ text }) => `“${clipped(text, 60)}”`;

function conflictCard({ id, kind, topic, records }) {
  const resolve = (choice) => post(`/conflicts/${encodeURIComponent(id)}/resolve`, choice);
  const settle = (label, choice, message) =>
    decision(
      label,
      () => resolve(choice).then(() => message),
      () => resolve({ strategy: "undo" }),
    );
  const side = (record) =>
    h(".side", recordLink(record), meta(record), settle("Keep this one", { keep: record.id }, `Kept ${quoted(record)}`));
  return h(
    "article.card.padded.stack",
    h(
      ".spread",
      h(".actions", h("h3", topicName(topic)), badge(`${capital(kind)} conflict`)),
      settle("Keep both", { strategy: "keep_both" }, "Kept both."),
    ),
    h(".columns", records.map(side)),
  );
}

function heldRow(record) {
  const about = meta(record);
  about.append(...record.junk_reasons.map((reason) => badge(capital(words(reason)))));
  const call = (verb) => () => post(`${recordPath(record.id)}/${verb}`);
  const accept = async () => outcome(await call("restore")(), `Accepted ${quoted(record)}`);
  const discard = () => call("forget")().then(() => `Discarded ${quoted(record)}`);
  const buttons = h(
    ".actions.writes",
    decision("Accept", accept, call("quarantine")),
    decision("Discard", discard, call("restore")),
  );
  return h("article.row.held", h(".stack.tight", recordLink(record), about), buttons);
}
