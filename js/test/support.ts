import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startServer } from "../src/openclaw/server.ts";

export const command = process.env.ENGRAIN_TEST_COMMAND ?? "engrain";
export const folder = realpathSync(mkdtempSync(join(tmpdir(), "engrain-js-")));
process.once("exit", () => rmSync(folder, { recursive: true, force: true }));

// Servers inherit these, and must not read or write the developer's own files.
for (const name of Object.keys(process.env)) if (/^ENGRAIN_(?!TEST_)/.test(name)) delete process.env[name];
process.env.ENGRAIN_RUN_DIR = join(folder, "servers");
process.env.XDG_CONFIG_HOME = join(folder, "config");

/** A real server on a new store, until the file's tests end. */
export async function serve(db = join(folder, "memory.db")) {
  const server = startServer({ command, db, embedder: "none" }, console.error);
  after(server.stop);
  return server.client;
}

export async function listen(handler: RequestListener) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => server.close().closeAllConnections();
  after(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/** Stands before a real server, to note its requests and to play its outages. */
export async function relay(upstream: string) {
  const state = { mode: "up" as "up" | "down" | "silent", paths: [] as string[] };
  const { url } = await listen(async (request, response) => {
    const { method, url = "" } = request;
    state.paths.push(url.replace(/\?.*/, ""));
    if (state.mode === "down") request.socket.destroy();
    if (state.mode !== "up") return;
    const body = method === "GET" ? undefined : Buffer.concat(await request.toArray());
    const reply = await fetch(upstream + url, { method, body, headers: { "Content-Type": "application/json" } });
    response.writeHead(reply.status).end(await reply.text());
  });
  return Object.assign(state, { url });
}

export async function until<Value>(look: () => Value | Promise<Value>, what: string): Promise<NonNullable<Value>> {
  for (const end = Date.now() + 180_000; Date.now() < end; await sleep(200)) {
    const value = await look();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}
