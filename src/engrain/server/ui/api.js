// The REST API, for the scope in the address.

import { param, queryOf } from "./address.js";
import { askForKey } from "./dialogs.js";

/** The most items that a view asks for at once. */
export const PAGE = 25;

const KEY = "engrain-key";
const UNREACHABLE = "The server cannot be reached. Check that it is still running.";

let asking = null;

export const get = (path, query, signal) => call("GET", path, { query, signal });
export const post = (path, body = {}, signal) => call("POST", path, { body, signal });
export const patch = (path, body) => call("PATCH", path, { body });
export const remove = (path) => call("DELETE", path, {});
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
    await (asking ??= askForKey(tryKey).finally(() => (asking = null)));
    dispatchEvent(new Event("unlocked"));
  }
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
  throw Object.assign(new Error(result?.error?.message ?? `The server answered with status ${status}.`), { status });
}

/** Gives the job. Unlike fetch, XMLHttpRequest tells how much has been sent. */
export async function upload(file, into, onProgress) {
  const request = new XMLHttpRequest();
  request.open("POST", urlOf("/uploads", { name: file.name, into }));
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
