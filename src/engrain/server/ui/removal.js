// Forgetting and erasing, and the dialogs that first show what they take.

import { go, here, queryOf } from "./address.js";
import { get, post, recordPath, remove } from "./api.js";
import { ask } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { excerpt, isCurrent, isSummary, meta } from "./records.js";
import { done, toast } from "./widgets.js";

const CHANGED = "What would go has changed. Look at the list again.";

const preview = (record, query) => get(`${recordPath(record.id)}/erasure`, query);
const listed = (record, ...content) => h("li", content, meta(record));

export async function forget(record) {
  const others = isSummary(record) ? [] : (await preview(record)).others.filter(isCurrent);
  const along = takeAlong(others);
  const submit = () => post(`${recordPath(record.id)}/forget`, {}, undefined, { along: along.ids() });
  const title = `Forget this ${record.level}?`;
  const content = [h("blockquote.said", excerpt(record)), along.element];
  const gone = await (others.length ? ask({ title, content, verb: "Forget", submit }) : submit());
  if (gone) done(`Forgot ${count(gone.length, "record")}. You can restore from Knowledge, under Records.`);
}

export async function erase(record) {
  const first = await preview(record, { versions: true });
  const going = h(".stack", { "aria-live": "polite" });
  const along = takeAlong(first.others, first.more_others, () =>
    look().catch((error) => toast(error.message, { failed: true })),
  );
  let shown;
  let turn = 0;

  function show(erasure) {
    const { erased, cut } = erasure;
    shown = JSON.stringify([erased.map(({ id }) => id), cut.map(({ words }) => words)]);
    fill(going, whatGoes(erasure));
  }

  async function look() {
    const mine = ++turn;
    const erasure = await preview(record, { versions: true, along: along.ids() });
    if (mine === turn) show(erasure);
  }

  async function submit() {
    const [seen, query] = [shown, { versions: true, along: along.ids() }];
    await look();
    if (shown !== seen || queryOf(query) !== queryOf({ ...query, along: along.ids() })) throw new Error(CHANGED);
    return remove(recordPath(record.id), query);
  }

  show(first);
  const gone = await ask({
    title: `Erase this ${record.level}?`,
    content: [going, along.element, h("p.muted", "This cannot be undone.")],
    verb: "Erase for good",
    dangerous: true,
    submit,
  });
  if (!gone) return;
  go(here({ record: null }), { replace: true });
  done(`Erased ${count(gone.length, "record")}.`);
}

function whatGoes({ erased, cut }) {
  const section = (title, items) =>
    items.length > 0 && h("section.stack.tight", { "aria-label": title }, h("h3", title), h("ul.going", items));
  const said = (text) => h("p.said", { dir: "auto" }, text);
  const summaries = erased.filter(isSummary).length;
  const whole = erased.filter((each) => !isSummary(each));
  return [
    section(
      "Goes for good",
      whole.map((each) => listed(each, said(excerpt(each)))),
    ),
    section(
      "Loses these words",
      cut.map(({ record, words }) => listed(record, ...words.map((each) => said(h("del", each))))),
    ),
    summaries > 0 && h("p.muted", `This also takes ${count(summaries, "summary", "summaries")}, which tending makes anew.`),
  ];
}

/** Other records that say the same, each with a box to tick. */
function takeAlong(others, more, onchange) {
  const boxes = others.map(({ id }) => h("input", { type: "checkbox", value: id }));
  const choice = (record, place) =>
    listed(record, h("label.choice", boxes[place], h("span.said", { dir: "auto" }, excerpt(record))));
  const tickAll = () => {
    for (const box of boxes) box.checked = true;
    onchange?.();
  };
  const title = "Still says the same";
  const element =
    others.length > 0 &&
    h(
      "section.stack.tight",
      { "aria-label": title, onchange },
      h(".spread", h("h3", title), others.length > 1 && h("button", { type: "button", onclick: tickAll }, "Tick all")),
      h("p.muted", "These stay unless you tick them.", more && " There are more, which a search will find."),
      h("ul.going", others.map(choice)),
    );
  return { element, ids: () => boxes.filter((box) => box.checked).map((box) => box.value) };
}
