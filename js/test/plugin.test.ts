/** The OpenClaw plugin against a real server, driven by hand. gateway.test.ts has it in OpenClaw itself. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { HookContext, Hooks, PluginApi, TranscriptMessage } from "../src/openclaw/host.ts";
import plugin from "../src/openclaw/index.ts";
import { DEFAULTS, type Settings } from "../src/openclaw/settings.ts";
import { TOOL_NAMES } from "../src/openclaw/tools.ts";
import { latestTurn, typedText } from "../src/openclaw/turn.ts";
import { command, folder, relay, serve, until } from "./support.ts";

const server = await serve();
const [MAIN, GROUP] = ["agent:main:main", "agent:main:telegram:group:-100"];
const FACT = "My sister Inês lives in Coimbra.";
const QUESTION = "Where does my sister Inês live?";
const readJson = (path: string | URL) => JSON.parse(readFileSync(path, "utf8"));

async function load(settings: Partial<Settings>) {
  const hooks = {} as Hooks;
  const warnings: string[] = [];
  let factory!: Parameters<PluginApi["registerTool"]>[0];
  let service!: Parameters<PluginApi["registerService"]>[0];
  plugin.register({
    pluginConfig: { timeoutMs: 60_000, ...settings },
    runtime: { config: { current: () => ({}) } },
    logger: { warn: (message) => warnings.push(message) },
    on: (name, handler) => (hooks[name] = handler),
    registerTool: (given) => (factory = given),
    registerService: (given) => (service = given),
    registerMemoryCapability() {},
    registerAgentToolResultMiddleware() {},
  });
  await service.start();

  async function call(sessionKey: string | undefined, name: string, args = {}) {
    const tool = factory({ sessionKey, workspaceDir: folder }).find((each) => each.name === name)!;
    return (await tool.execute("call", args)).content[0]!.text;
  }
  async function begin(sessionKey: string, prompt: string, more: HookContext = {}) {
    const context = { sessionKey, sessionId: randomUUID(), runId: randomUUID(), trigger: "user" };
    const added = await hooks.before_prompt_build({ prompt }, { ...context, ...more });
    const content = `${added?.prependContext ?? ""}\n\n${prompt}`;
    const end = () => hooks.agent_end({ messages: [{ role: "user", content, timestamp: Date.now() }] }, context);
    return { added: Object.values(added ?? {}).join(""), end };
  }
  return { hooks, service, warnings, call, begin, offered: () => factory({ sessionKey: MAIN }).map(({ name }) => name) };
}

test("the manifest is in step with the server's tools and with the settings", async () => {
  const manifest = readJson(new URL("../openclaw.plugin.json", import.meta.url));
  const served = (await server.tools()).map(({ name }) => (name === "recall" ? "memory_search" : `memory_${name}`));
  const { offered } = await load({ url: server.url });
  for (const names of [manifest.contracts.tools, Object.keys(manifest.toolMetadata), TOOL_NAMES, offered()]) {
    assert.deepEqual(names.toSorted(), [...served, "memory_get"].sort());
  }
  const settings = [...Object.keys(DEFAULTS), "url", "key", "db", "embedder", "llm", "project"];
  assert.deepEqual(Object.keys(manifest.configSchema.properties).sort(), settings.sort());
});

test("the handoff comes with a session's first turn, and with its first after a compaction", async () => {
  const { begin, hooks } = await load({ url: server.url, scope: "compacting" });
  const edit = { type: "toolCall", id: randomUUID(), name: "edit", arguments: { path: "tax.ts" } };
  await server.scoped("compacting/main").retain([
    { role: "user", content: "Add the reduced rate for books in Spain.", session: "one" },
    { role: "assistant", content: [edit], session: "one" },
  ]);
  const isHandedOver = async () => /this session so far/.test((await begin(MAIN, "Hi", { sessionId: "one" })).added);
  assert.deepEqual([await isHandedOver(), await isHandedOver()], [true, false]);
  hooks.after_compaction({}, { sessionKey: MAIN });
  assert.deepEqual([await isHandedOver(), await isHandedOver()], [true, false]);
});

test("of the sessions imported into an agent's scope, only its workspace's reach it", async () => {
  for (const [cwd, name] of [[folder, "Postgres"], ["/code/shop", "Oracle"]]) {
    const [content, metadata] = [`The billing service uses the ${name} database.`, { source: "pi/openclaw", cwd }];
    await server.scoped("fenced/main").retain([{ role: "user", content, metadata }], { session: name });
  }
  const query = "Which database does the billing service use?";
  async function told(settings: Partial<Settings>) {
    const { begin, call } = await load({ url: server.url, scope: "fenced", ...settings });
    const { added } = await begin(MAIN, query, { workspaceDir: folder });
    return [added, await call(MAIN, "memory_search", { query })].map((text) => /Postgres/.test(text) + " " + /Oracle/.test(text));
  }
  assert.deepEqual(await told({}), ["true false", "true false"]);
  assert.deepEqual(await told({ project: "/code/shop" }), ["false true", "false true"]);
  assert.equal((await told({ project: false }))[1], "true true");
});

test("a group can neither read nor change private memory, by hook or by any tool", async () => {
  const { begin, call } = await load({ url: server.url, scope: "groups" });
  const mine = server.scoped("groups/main");
  await (await begin(MAIN, FACT)).end();
  await mine.wiki.add("family.md", "# Family\n\nInês, my sister, teaches in Coimbra.");
  const { id } = await mine.remember("Inês works in Coimbra", {
    triple: ["Inês", "works_in", "Coimbra"],
    topic: "work",
  });
  writeFileSync(join(folder, "MEMORY.md"), "Coimbra");
  const reads: [string, object][] = [
    ["memory_search", { query: QUESTION, maxResults: 3, minScore: 0.9 }],
    ["memory_search", { query: QUESTION, corpus: "wiki" }],
    ["memory_get", { path: `id=${id}` }],
    ["memory_get", { path: "MEMORY.md" }],
    ["memory_graph_lookup", { name: "Inês" }],
    ["memory_wiki_search", { query: "Inês" }],
  ];
  const [inMain, inGroup] = [await begin(MAIN, QUESTION), await begin(GROUP, QUESTION)];
  await call(GROUP, "memory_forget", { id }).catch(String);
  await call(GROUP, "memory_forget", { topic: "work" }).catch(String);
  assert.match(inMain.added, /Coimbra/);
  assert.equal(inGroup.added, "");
  for (const [name, args] of reads) {
    assert.match(await call(MAIN, name, args), /Coimbra/, name);
    assert.doesNotMatch(await call(GROUP, name, args).catch(String), /Coimbra/, name);
  }
  await call(GROUP, "memory_remember", { text: "The club meets in Braga" });
  await inGroup.end();
  await inMain.end();
  assert.match((await begin(GROUP, "Where does the club meet?")).added, /Braga/);
  assert.doesNotMatch(JSON.stringify(await mine.list()), /Braga/);
  assert.deepEqual(
    (await mine.list({ level: "message" })).map(({ text }) => text),
    [FACT, QUESTION],
  );
});

test("tools and capture fail closed when the turn is unknown, over, or another session's", async () => {
  const { begin, call } = await load({ url: server.url, scope: "closed" });
  const refused = (key?: string) => assert.rejects(call(key, "memory_search", { query: "sister" }), /withheld/);
  await refused(undefined);
  await refused(MAIN);
  await (await begin(MAIN, FACT)).end();
  await refused(MAIN);
  const relayed = await begin(MAIN, QUESTION, { inputProvenance: { kind: "inter_session" } });
  assert.equal(relayed.added, "");
  await refused(MAIN);
  await relayed.end();
  assert.equal((await server.scoped("closed/main").list({ level: "message" })).length, 1);
});

test("memory_get reads notes and nothing else, and not what was forgotten", async () => {
  const { begin, call } = await load({ url: server.url, scope: "notes" });
  const memory = server.scoped("notes/main");
  mkdirSync(join(folder, "memory"));
  writeFileSync(join(folder, "memory/day.md"), "\uFEFFone\r\ntwo\r\nthree");
  writeFileSync(join(folder, "other.md"), "other");
  symlinkSync(join(folder, "other.md"), join(folder, "memory/link.md"));
  await begin(MAIN, "Hello");
  const get = async (path: string, more = {}) => JSON.parse(await call(MAIN, "memory_get", { path, ...more }));
  assert.deepEqual(await get("memory/day.md", { lines: 2 }), {
    path: "memory/day.md",
    text: "one\ntwo",
    from: 1,
    truncated: true,
  });
  assert.equal((await get("./memory/day.md", { from: 3 })).text, "three");
  for (const path of ["other.md", "memory/../other.md", "memory/link.md", "memory/none.md"]) {
    await assert.rejects(get(path), /no such note/);
  }
  const { messages, facts } = await memory.retain([
    { role: "user", content: "I live in Coimbra. The bus is late again." },
  ]);
  await memory.forget(facts[0]!.id);
  await assert.rejects(get(facts[0]!.id), /No memory/);
  assert.doesNotMatch(await get(messages[0]!.id).then(JSON.stringify, String), /Coimbra/);
});

test("only what was said in the latest turn is captured", () => {
  const wrapped =
    'Sender: ⟦openclaw:ctx⟧\n```json\n{"id": 7}\n```\n\nHistory: ⟦openclaw:ctx⟧\nBen: hi\n\n' +
    "[Fri 2026-12-25 10:00 UTC] One\n\nTwo\nContext: ⟦openclaw:ctx⟧\n\nChannel topic";
  assert.equal(typedText(wrapped), "One\n\nTwo");
  const history: TranscriptMessage[] = [
    { role: "user", content: "Earlier" },
    { role: "assistant", content: "Earlier reply", stopReason: "stop" },
    { role: "user", content: wrapped, __openclaw: { senderName: "Ana" } },
    { role: "assistant", content: [{ type: "text", text: "[[reply_to_current]] Looking." }], stopReason: "toolUse" },
    { role: "toolResult", content: "Output" },
    { role: "user", content: "From a subagent", provenance: { kind: "inter_session" } },
    { role: "user", content: "And this" },
    { role: "assistant", content: "NO_REPLY", stopReason: "stop" },
  ];
  assert.deepEqual(
    latestTurn(history, "s").map(({ content, name }) => [content, name]),
    [
      ["One\n\nTwo", "Ana"],
      ["Looking.", undefined],
      ["And this", undefined],
    ],
  );
});

test("a turn goes on without a server, and is stored later", async () => {
  const faulty = await relay(server.url);
  faulty.mode = "silent";
  const { begin, warnings, service } = await load({ url: faulty.url, scope: "outage", timeoutMs: 100 });
  const turn = await begin(MAIN, FACT);
  assert.equal(turn.added, "");
  faulty.mode = "down";
  await turn.end();
  assert.match(String(warnings), /no reply in 100 ms.*Cannot reach/);
  faulty.mode = "up";
  await service.stop();
  await until(async () => (await server.scoped("outage/main").list()).length, "the message");
});

test("a missing program is named, with the cure", async () => {
  const { begin, warnings, service } = await load({ command: join(folder, "absent") });
  assert.equal((await begin(MAIN, FACT)).added, "");
  assert.match(warnings[0]!, /Cannot run .*absent.*pip install/);
  await service.stop();
});

test("a server that dies is started again, and stops with the service", async (t) => {
  const runs = (process.env.ENGRAIN_RUN_DIR = join(folder, "restarts"));
  const announced = () => readdirSync(runs).filter((name) => name.endsWith(".json"));
  const pids = () => announced().map((name) => readJson(join(runs, name)).pid);
  const { begin, service } = await load({ command, db: join(folder, "own.db"), embedder: "none" });
  t.after(service.stop);
  await (await begin(MAIN, FACT)).end();
  process.kill(pids()[0]);
  await until(() => announced().length === 0, "its end");
  t.mock.method(performance, "now", () => Date.now());
  await until(async () => (await begin(MAIN, QUESTION)).added.includes("Coimbra"), "a new server");
  const [pid] = pids();
  await service.stop();
  assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
});
