/** The built package in real OpenClaw, with a scripted model. ENGRAIN_TEST_OPENCLAW names its openclaw.mjs. */

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { Engrain } from "../src/index.ts";
import { TOOL_NAMES } from "../src/openclaw/tools.ts";
import { command, folder, listen, until } from "./support.ts";

const program = process.env.ENGRAIN_TEST_OPENCLAW ?? "";
const skip = !program && !process.env.CI && "ENGRAIN_TEST_OPENCLAW is not set";
const [MAIN, GROUP] = ["agent:main:main", "agent:main:telegram:group:-100"];
const FACT = "My sister Inês lives in Coimbra.";
const QUESTION = "Where does my sister Inês live?";

const token = randomUUID();
const state = join(folder, "state");
const runs = process.env.ENGRAIN_RUN_DIR!;
const env = {
  PATH: process.env.PATH,
  HOME: folder,
  TMPDIR: folder,
  CI: "true",
  DO_NOT_TRACK: "1",
  ENGRAIN_RUN_DIR: runs,
  NODE_COMPILE_CACHE: join(folder, "compiled"),
  OPENCLAW_STATE_DIR: state,
  OPENCLAW_NO_AUTO_UPDATE: "1",
  OPENCLAW_DISABLE_BONJOUR: "1",
  OPENCLAW_SKIP_CHANNELS: "1",
  OPENCLAW_SKIP_CRON: "1",
};
const openclaw = async (...args: string[]) =>
  (await promisify(execFile)(process.execPath, [program, ...args], { env, cwd: folder })).stdout;

type Request = { messages: { role: string; content: unknown }[]; tools?: { function: { name: string } }[] };
const requests: Request[] = [];
let calls: [string, object][] = [];
const model = await listen(async (request, response) => {
  requests.push((await json(request)) as Request);
  const [name, args] = calls.shift() ?? [];
  const call = { name, arguments: JSON.stringify(args) };
  const choice =
    name
      ? {
          delta: { tool_calls: [{ index: 0, id: `call${requests.length}`, type: "function", function: call }] },
          finish_reason: "tool_calls",
        }
      : { delta: { role: "assistant", content: "Noted." }, finish_reason: "stop" };
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  response.end(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\ndata: [DONE]\n\n`);
});

function configure(port: number) {
  const models = [{ id: "model", name: "Scripted", contextWindow: 200_000, maxTokens: 1_000 }];
  mkdirSync(state);
  writeFileSync(
    join(state, "openclaw.json"),
    JSON.stringify({
      update: { checkOnStart: false },
      telemetry: { enabled: false },
      logging: { file: join(folder, "openclaw.log") },
      gateway: {
        mode: "local",
        bind: "loopback",
        port,
        auth: { mode: "token", token },
        controlUi: { enabled: false },
        http: { endpoints: { chatCompletions: { enabled: true } } },
      },
      models: {
        catalogRefresh: { enabled: false },
        providers: { scripted: { baseUrl: `${model.url}/v1`, apiKey: "none", api: "openai-completions", models } },
      },
      agents: { defaults: { model: "scripted/model", skipBootstrap: true, heartbeat: { every: "0m" } } },
      tools: { profile: "coding", toolSearch: false },
      // Keeps the bundled plugins from loading.
      plugins: { allow: ["memory-core"] },
    }),
  );
}

function configurePlugin() {
  const path = join(state, "openclaw.json");
  const settings = JSON.parse(readFileSync(path, "utf8"));
  Object.assign(settings.plugins.entries.engrain, {
    config: { command, db: join(folder, "memory.db"), embedder: "none", timeoutMs: 14_000 },
    hooks: { allowConversationAccess: true },
  });
  writeFileSync(path, JSON.stringify(settings));
}

/** Gives what the model was sent: before its call to memory_search, and as that call's result. */
async function say(url: string, sessionKey: string, content: string, { search = false, steps = calls.slice(0, 0) } = {}) {
  [requests.length, calls] = [0, search ? [["memory_search", { query: QUESTION, maxResults: 3 }]] : [...steps]];
  const response = await fetch(`${url}/v1/chat/completions`, {
    method: "POST",
    headers: {
      Authorization: `Bearer ${token}`,
      "Content-Type": "application/json",
      "x-openclaw-session-key": sessionKey,
      "x-openclaw-message-channel": sessionKey === GROUP ? "telegram" : "webchat",
    },
    body: JSON.stringify({ model: "openclaw/default", messages: [{ role: "user", content }] }),
  });
  assert.match(await response.text(), /Noted/);
  const found = requests.at(-1)!.messages.findLast(({ role }) => role === "tool")?.content;
  return { sent: JSON.stringify(requests[0]!.messages), found: JSON.stringify(found), tools: requests[0]!.tools };
}

test("OpenClaw loads the plugin, runs its server, and keeps private memory from a group", { skip }, async (t) => {
  const { url, close } = await listen(() => {});
  configure(Number(new URL(url).port));
  // Only what is published, so that a missing file or a stray import shows.
  const published = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")).files;
  for (const name of ["package.json", ...published]) {
    cpSync(new URL(`../${name}`, import.meta.url), join(folder, "engrain", name), { recursive: true });
  }
  await openclaw("plugins", "install", "--link", join(folder, "engrain"), "--force", "--accept-capabilities");
  await openclaw("plugins", "enable", "engrain");
  configurePlugin();
  const inspected = JSON.parse(await openclaw("plugins", "inspect", "engrain", "--runtime", "--json"));
  assert.equal(inspected.plugin.status, "loaded");
  assert.equal(inspected.plugin.memorySlotSelected, true);
  assert.deepEqual(inspected.typedHooks.map(({ name }: { name: string }) => name).sort(), [
    "after_compaction",
    "agent_end",
    "before_prompt_build",
  ]);
  assert.deepEqual(
    inspected.diagnostics.filter(({ level }: { level: string }) => level === "error"),
    [],
  );
  assert.throws(() => readdirSync(runs), { code: "ENOENT" });

  close();
  const gateway = spawn(process.execPath, [program, "gateway", "run"], { env, cwd: folder });
  const ended = once(gateway, "close");
  let log = "";
  for (const stream of [gateway.stdout, gateway.stderr]) stream.on("data", (chunk) => (log += chunk));
  t.after(async () => {
    gateway.kill();
    await ended;
    if (!t.passed) console.error(log);
  });
  await until(() => (assert.equal(gateway.exitCode, null), /\[gateway\].* ready/.test(log)), "the Gateway");
  mkdirSync(runs, { recursive: true });
  const announced = () => readdirSync(runs, { recursive: true, encoding: "utf8" }).filter((name) => /json$/.test(name));
  const file = await until(() => announced().find((name) => !name.startsWith("hosts")), "the server");
  const running = JSON.parse(readFileSync(join(runs, file), "utf8"));
  const memory = new Engrain({ url: running.url, scope: "openclaw/main" });
  const stored = async () => (await memory.list({ level: "message" })).map(({ text }) => text);

  await say(url, MAIN, FACT);
  await until(async () => (await stored()).length, "the first turn");
  // Another session, so that the fact cannot come from the history.
  const mine = await say(url, "agent:main:dashboard:1", QUESTION, { search: true });
  assert.match(mine.sent, /<recalled_memory>[^<]*Coimbra[^<]*<\/recalled_memory>[^<]*Inês live\?/);
  assert.match(mine.found, /Coimbra/);
  const offered = mine.tools!.map((tool) => tool.function.name).filter((name) => name.startsWith("memory_"));
  assert.deepEqual(offered.sort(), TOOL_NAMES.toSorted());

  const group = await say(url, GROUP, QUESTION, { search: true });
  assert.doesNotMatch(group.sent, /Coimbra/);
  assert.match(group.found, /Nothing in memory/);
  const unknown = await say(url, "agent:main:something-new", QUESTION, { search: true });
  assert.doesNotMatch(unknown.sent, /Coimbra/);
  assert.match(unknown.found, /withheld/);
  assert.deepEqual(await stored(), [FACT, "Noted.", QUESTION, "Noted."]);

  const check: [string, object] = ["exec", { command: "node check.js" }];
  const write = (content: string): [string, object] => ["write", { path: "check.js", content }];
  const broken = write("console.error('Error: cents are lost'); process.exit(1)");
  await say(url, MAIN, "Make the invoice rounding check pass.", { steps: [broken, check, write(""), check] });
  await until(async () => (await memory.list({ level: "step" })).length === 4, "the work log");
  const next = await say(url, "agent:main:dashboard:2", "Run it again.", { steps: [broken, check] });
  assert.match(next.sent, /last session[^<]*edited: check\.js/);
  const results = JSON.stringify(requests.at(-1)!.messages.filter(({ role }) => role === "tool"));
  assert.match(results, /edited for: Make the invoice.*cents are lost.*failed: `node check\.js`/);

  const metadata = { source: "pi/openclaw", cwd: "/code/shop" };
  await memory.retain([{ role: "user", content: "My sister Inês lives in Braga.", metadata }], { session: "shop" });
  const fenced = await say(url, "agent:main:dashboard:3", QUESTION, { search: true });
  assert.match(fenced.found, /Inês/);
  assert.doesNotMatch(fenced.sent + fenced.found, /Braga/);

  gateway.kill();
  await ended;
  assert.deepEqual(announced(), []);
  assert.throws(() => process.kill(running.pid, 0), { code: "ESRCH" });
});
