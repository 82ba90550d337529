// The wiki's documents: each can be read, replaced and removed.

import { link } from "../address.js";
import { PAGE, get, remove, upload } from "../api.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { bytes, count } from "../format.js";
import { recordLink } from "../records.js";
import { isUnderWay } from "../uploads.js";
import { action, disclosure, done, field, paged } from "../widgets.js";

const POLL_MS = 300;
const PDF = ".pdf";
const HTML = ".html,.htm,.xhtml";
const TEXT = ".md,.markdown,.txt,.text";

export function documents(access) {
  const read = async (after) => {
    const found = await get("/wiki/sources", { limit: PAGE + 1, after });
    return { items: found.slice(0, PAGE), next: found.length > PAGE ? found[PAGE - 1].name : null };
  };
  return paged(read, (source) => row(source, access), null, h(".card.rows"), "documents");
}

function row(source, access) {
  const { name, title, passages, page } = source;
  const button = (spec, verb, work) => Object.assign(action(spec, verb, work), { ariaLabel: `${verb} ${name}` });
  return h(
    "article.row",
    h(
      ".spread",
      h("b", { dir: "auto" }, page ? h("a", { href: link("/wiki", { page }) }, title) : title),
      h(
        ".actions.writes",
        button("button", "Replace", () => replace(source, access)),
        button("button.danger", "Remove", () => removeDocument(source)),
      ),
    ),
    h(".meta", h("span", name), h("span", count(passages, "passage")), !page && h("span", "No page of its own")),
    disclosure("details.aside", "Text", () => text(name), `document ${name}`),
  );
}

function text(path) {
  const where = JSON.stringify({ collection: "wiki", path });
  return paged(
    (cursor) => get("/records", { level: "passage", where, limit: PAGE, cursor }),
    (passage) => h(".row", recordLink(passage)),
    h("p.muted", "All of it is forgotten or erased."),
    h(".rows"),
  );
}

async function replace({ name }, access) {
  // The ending of the name says how the new file is read.
  const ending = (file) => file.toLowerCase().match(/\.[^./]*$/)?.[0];
  const kindOf = (file) => [PDF, HTML].find((kind) => kind.split(",").includes(ending(file))) ?? TEXT;
  const input = h("input", { type: "file", required: true, accept: kindOf(name) });

  async function submit() {
    const [file] = input.files;
    const most = access.limits.upload_bytes;
    if (kindOf(file.name) !== kindOf(name)) throw new Error("That is another kind of file. Add it, and remove this one.");
    if (file.size > most) throw new Error(`It is over the limit of ${bytes(most)}. Use the command engrain wiki add.`);
    let job = await upload(new File([file], name), "wiki", () => {}, { replace: true });
    while (isUnderWay(job)) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      job = await get(`/jobs/${job.id}`);
    }
    if (!job.result) throw new Error(job.error?.message ?? `The upload was ${job.state}. See Import.`);
    return job.result;
  }

  const report = await ask({
    title: `Replace ${name}?`,
    content: [field("New file", input), h("p.muted", "The present text is not kept. Its pages are written again.")],
    verb: "Replace",
    submit,
  });
  if (report) finish(report, report.unchanged ? `${name} already has that text.` : `Replaced ${name}.`);
}

export async function removeDocument({ name, passages, page }) {
  const parts = passages ? count(passages, "passage") : "text";
  const going = `Its ${parts}${page ? " and its page" : ""} will go for good.`;
  const report = await ask({
    title: `Remove ${name}?`,
    content: h("p", going, " Pages that quote it are written again without it. You can add the file again later."),
    verb: "Remove for good",
    dangerous: true,
    submit: () => remove("/wiki/sources", { source: name }),
  });
  if (report) finish(report, `Removed ${name}.`);
}

function finish({ problems }, message) {
  done([message, ...problems].join(" "), { failed: problems.length > 0 });
}
