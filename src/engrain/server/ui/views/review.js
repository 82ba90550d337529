// Conflicts and quarantined records, each settled in one click.

import { PAGE, get, post } from "../api.js";
import { done, forget, restore } from "../changes.js";
import { h } from "../dom.js";
import { capital, topicName, words } from "../format.js";
import { meta, recordLink } from "../records.js";
import { action, badge, empty, header, load } from "../widgets.js";

export function review() {
  return [header("Review", "What the memory is unsure of, for you to settle."), load(queue, h(".stack.loose"))];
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

function conflictCard({ id, kind, topic, records }) {
  const settle = (label, choice) =>
    action("button.writes", label, async () => {
      await post(`/conflicts/${encodeURIComponent(id)}/resolve`, choice);
      done("Settled.");
    });
  const side = (record) => h(".side", recordLink(record), meta(record), settle("Keep this one", { keep: record.id }));
  return h(
    "article.card.padded.stack",
    h(
      ".spread",
      h(".actions", h("h3", topicName(topic)), badge(`${capital(kind)} conflict`)),
      settle("Keep both", { strategy: "keep_both" }),
    ),
    h(".columns", records.map(side)),
  );
}

function heldRow(record) {
  const about = meta(record);
  about.append(...record.junk_reasons.map((reason) => badge(capital(words(reason)))));
  const buttons = h(
    ".actions.writes",
    action("button", "Accept", () => restore(record)),
    action("button", "Discard", () => forget(record)),
  );
  return h("article.row.held", h(".stack.tight", recordLink(record), about), buttons);
}
