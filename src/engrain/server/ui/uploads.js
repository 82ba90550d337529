// Files on their way to the server, dropped anywhere on the page or chosen.

import { go, link, param } from "./address.js";
import { upload } from "./api.js";
import { h, icon } from "./dom.js";
import { bytes } from "./format.js";
import { toast } from "./widgets.js";

/** Shaped like the server's jobs, which take over once a file has arrived. */
const sending = new Set();
const announce = () => dispatchEvent(new Event("uploading"));

export const isUnderWay = (job) => ["waiting", "running"].includes(job.state);
export const unsent = () => [...sending].filter((job) => job.scope === param("scope")).reverse();

export function acceptDrops(access) {
  const target = () => (location.pathname === "/wiki" ? "wiki" : "memory");
  const label = h("h2");
  const veil = h(".veil", { hidden: true }, h("span.halo", icon("import")), label);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.body.append(veil);
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    label.textContent = target() === "wiki" ? "Drop to add to the wiki" : "Drop to import";
    veil.hidden = false;
  });
  addEventListener("dragleave", (event) => (veil.hidden ||= !event.relatedTarget));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    veil.hidden = true;
    if (access.write) sendAll(event.dataTransfer.files, target(), access);
    else toast("This key can only read, so nothing was imported.", { failed: true });
  });
}

export function chooseFiles(spec, label, into, access) {
  const input = h("input", { type: "file", multiple: true, hidden: true });
  input.addEventListener("change", () => {
    sendAll(input.files, into, access);
    input.value = "";
  });
  return [h(`${spec}.writes`, { type: "button", onclick: () => input.click() }, label), input];
}

function sendAll(files, into, access) {
  for (const file of files) send(file, into, access.limits.upload_bytes);
  go(link("/import"));
  announce();
}

async function send(file, into, most) {
  const job = {
    name: file.name,
    scope: param("scope"),
    state: "running",
    stage: "uploading",
    done: 0,
    total: file.size,
  };
  sending.add(job);
  try {
    if (!file.size) throw new Error("It is empty, or a folder. For a folder, use the command engrain ingest.");
    if (file.size > most) throw new Error(`It is over the limit of ${bytes(most)}. Use the command engrain ingest.`);
    await upload(file, into, (done) => (job.done = done));
    sending.delete(job);
  } catch (error) {
    Object.assign(job, { state: "failed", error });
  }
  announce();
}
