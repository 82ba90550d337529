// The REST API, for the scope in the address.

import { param, queryOf } from "./address.js";
import { askForKey } from "./dialogs.js";

/** The most items that a view asks for at once. */
export const PAGE = 25;

const KEY = "engrain-key";
const UNREACHABLE = "The server cannot be reached. Check that it is still running.";

const REFUSED = "Your key was revoked, or the server no longer knows it. Give another.";
const GONE = "That record is no longer here. It may have been erased or settled elsewhere.";
const OUTDATED = "That record has changed since it was shown. Close it and open it again.";
const RECORD_ID = /\b[0-9a-f]{22}\b/;

let asking = null;

export const get = (path, query, signal) => call("GET", path, { query, signal });
export const post = (path, body = {}, signal, query) => call("POST", path, { body, signal, query });
export const patch = (path, body) => call("PATCH", path, { body });
export const remove = (path, query) => call("DELETE", path, { query });
export const recordPath = (id) => `/records/${encodeURIComponent(id)}`;
export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const dropKey = () => sessionStorage.removeItem(KEY);

const urlOf = (path, query) => `/v1${path}${queryOf({ scope: param("scope"), ...query })}`;
const authorization = (key = sessionStorage.getItem(KEY)) => (key ? { Authorization: `Bearer ${key}` } : {});

async function call(method, path, { query, body, signal }) {
  const url = urlOf(path, query);
  for (;;) {
    const headers = { ...authorization(), "Content-Type": "application/json" };
    const response = await send(url, { method, headers, signal, body: JSON.stringify(body) });
    if (response.status !== 401) return resultOf(response.status, await response.text());
    await (asking ??= unlock().finally(() => (asking = null)));
    dispatchEvent(new Event("unlocked"));
  }
}

/** What the last key showed leaves the screen before another is asked for. */
function unlock() {
  const reason = hasKey() ? REFUSED : null;
  dropKey();
  dispatchEvent(new Event("locked"));
  return askForKey(tryKey, reason);
}

async function send(url, options) {
  try {
    // Memories stay out of the browser's cache, where erasing could not reach them.
    return await fetch(url, { ...options, cache: "no-store" });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error(UNREACHABLE);
  }
}

async function tryKey(key) {
  const response = /^[ -~]+$/.test(key) && (await send("/v1/me", { headers: authorization(key) }));
  if (!response || response.status === 401) throw new Error("That key is unknown or revoked.");
  resultOf(response.status, await response.text());
  sessionStorage.setItem(KEY, key);
}

function resultOf(status, text) {
  let result;
  try {
    result = JSON.parse(text);
  } catch {
    throw new Error(`The server's answer could not be read (status ${status}).`);
  }
  if (status < 300) return result;
  let message = result?.error?.message ?? `The server answered with status ${status}.`;
  // A message that names an id is written for a program.
  if (status < 500 && RECORD_ID.test(message)) message = status === 404 ? GONE : OUTDATED;
  throw Object.assign(new Error(message), { status });
}

/** Gives the job. Unlike fetch, XMLHttpRequest tells how much has been sent. */
export async function upload(file, into, onProgress, { replace = false } = {}) {
  const request = new XMLHttpRequest();
  request.open("POST", urlOf("/uploads", { name: file.name, into, replace }));
  const headers = { ...authorization(), "Content-Type": "application/octet-stream" };
  for (const header of Object.entries(headers)) request.setRequestHeader(...header);
  request.upload.onprogress = (event) => onProgress(event.loaded);
  await new Promise((resolve, reject) => {
    request.onload = resolve;
    request.onerror = () => reject(new Error("It could not be sent. Drop files and not folders, and check the server."));
    request.send(file);
  });
  return resultOf(request.status, request.responseText);
}
