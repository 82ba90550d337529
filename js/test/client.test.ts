import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Engrain } from "../src/index.ts";
import { command, folder, listen, relay, serve } from "./support.ts";

const server = await serve();

test("a conversation is stored once, and recalled now and as of a date", async () => {
  const memory = server.scoped("ana");
  const messages = [
    { role: "user", content: "I live in Berlin.", at: new Date("2025-01-10") },
    { role: "user", content: [{ type: "text", text: "I live in Lisbon now." }], at: "2025-06-12" },
  ];
  assert.equal((await memory.retain(messages)).added, 2);
  assert.equal((await memory.retain(messages)).added, 0);
  assert.match((await memory.recall("Where do I live?"))[0]!.record.text, /Lisbon/);
  assert.match((await memory.recall("Where do I live?", { as_of: new Date("2025-03-01") }))[0]!.record.text, /Berlin/);
  assert.match((await memory.context("Where do I live?", { max_tokens: 300 })).text, /Lisbon/);
  assert.match((await memory.ask("Where do I live?")).text, /Lisbon/);
  assert.match((await memory.profile()).text, /Lisbon/);
  assert.deepEqual((await memory.tend()).problems, []);
  assert.equal((await memory.stats()).levels.message, 2);
});

test("a record is updated, forgotten, restored and erased", async () => {
  const memory = server.scoped("life");
  const first = await memory.remember("Prefers green tea", { kind: "preference" });
  const second = await memory.update(first.id, { text: "Prefers black tea" });
  assert.deepEqual(
    (await memory.history(second.id)).map(({ id }) => id),
    [first.id, second.id],
  );
  await memory.forget(second.id);
  assert.deepEqual(await memory.list(), []);
  assert.equal((await memory.list({ status: ["archived", "superseded"] })).length, 2);
  assert.equal((await memory.restore(second.id)).status, "active");
  await memory.erase(second.id);
  assert.equal(await memory.get(second.id), null);
});

test("add, search, list and clear keep to their scope, whatever its name", async () => {
  const [mine, theirs] = [server.scoped("a&scope=b #1+预算/..?"), server.scoped("b")];
  await theirs.add("The boat is called Tern");
  const [fact] = await mine.add("The boat is called Petrel", { source: "log" });
  const [message] = await mine.add([{ role: "user", content: "The mast needs varnish." }], { source: "chat" });
  assert.equal(fact!.scope, mine.scope);
  assert.deepEqual(message!.metadata, { source: "chat" });
  const found = await mine.search("boat", { where: { source: "log" } });
  assert.deepEqual(
    found.map(({ id, score }) => [id, score > 0]),
    [[fact!.id, true]],
  );
  assert.ok((await mine.clear()) >= 2);
  assert.deepEqual(await mine.list({ status: "all" }), []);
  assert.equal((await theirs.list()).length, 1);
});

test("filters choose what is recalled, listed and erased, and a person is erased with all beneath", async () => {
  const [person, work] = [server.scoped("noor"), server.scoped("noor/work")];
  const said = (content: string, stars: number) => [{ role: "assistant", content, metadata: { stars } }];
  await person.retain(said("The blue boat", 5), { session: "one" });
  await person.retain(said("The red boat", 2), { session: "two" });
  const [ferry] = (await work.retain(said("The ferry boat", 4), { session: "one" })).messages;
  const texts = (records: { text: string }[]) => records.map(({ text }) => text).sort();
  const where = { stars: { $gte: 4 } };
  const found = await person.search("boat", { where, session: ["one"], role: "assistant", also: ["noor/*"] });
  assert.deepEqual(texts(found), ["The blue boat", "The ferry boat"]);
  assert.deepEqual(texts(await person.list({ where })), ["The blue boat"]);
  assert.deepEqual(texts(await person.forget(ferry!.id, { also: ["noor/*"] })), ["The ferry boat"]);
  assert.deepEqual(texts(await person.eraseMatching({ where, dry_run: true })), ["The blue boat"]);
  assert.deepEqual(texts(await person.eraseMatching({ session: "two" })), ["The red boat"]);
  await assert.rejects(person.eraseMatching({}), { code: "invalid_input" });
  assert.deepEqual(await person.eraseScope(), { erased: 1, left: ["noor/work"] });
  assert.deepEqual(await person.eraseScope({ recursive: true }), { erased: 1, left: [] });
});

test("an operator without its sign is warned of", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  await server.scoped("signs").recall("boat", { where: { stars: { gte: 4 } } });
  assert.match(String(warn.mock.calls[0]?.arguments[0]), /write '\$gte'/);
});

test("list goes on past a page", async () => {
  const memory = server.scoped("long");
  const texts = Array.from({ length: 230 }, (_, number) => `Line ${number}`);
  await memory.retain(texts.map((content) => ({ role: "user", content })));
  assert.deepEqual(
    (await memory.list({ level: "message" })).map(({ text }) => text),
    texts,
  );
  assert.deepEqual((await memory.list({ level: "message", newest_first: true, limit: 1 }))[0]!.text, "Line 229");
});

test("the wiki and the tools", async () => {
  const memory = server.scoped("tools");
  await memory.wiki.add("deploying.md", "# Deploying\n\nReleases go out on Tuesdays, after the canary passes.");
  assert.match((await memory.wiki.search("canary"))[0]!.record.text, /Tuesdays/);
  assert.ok((await memory.tools()).some(({ name }) => name === "remember"));
  assert.equal((await memory.callTool("remember", { text: "Ana owns a kayak" })).is_error, false);
  assert.equal((await memory.callTool("recall", { query: "kayak", scope: "b", signal: 1 })).is_error, true);
});

test("every field of the types is one that the server sends", async () => {
  type Schemas = { components: { schemas: Record<string, { properties?: object; enum?: string[] }> } };
  const { schemas } = (await server.request<Schemas>("GET", "/openapi.json")).components;
  const source = readFileSync(new URL("../src/types.ts", import.meta.url), "utf8");
  const named: Record<string, string> = {
    MemoryRecord: "Record",
    Stats: "ServedStats",
    Filters: "Recall",
    RecallOptions: "Recall",
    ContextOptions: "Compose",
    AskOptions: "Ask",
    FactFields: "Update",
    Changes: "Update",
    EraseMatchingOptions: "EraseMatching",
    ErasedScope: "ErasedAbove",
    RememberOptions: "Remember",
    WorkOptions: "Handoff",
  };
  const types = [...source.matchAll(/^export interface (\w+)[^{]*\{([^]*?)^\}/gm)];
  assert.ok(types.length > 15);
  for (const [, name = "", body = ""] of types) {
    if (["Message", "Abortable", "RecordsOptions", "EraseOptions", "Weights"].includes(name)) continue;
    const sent = schemas[named[name] ?? name]?.properties ?? {};
    const fields = [...body.matchAll(/^  (\w+)\??:/gm)].map(([, field]) => field!);
    assert.deepEqual(
      fields.filter((field) => !(field in sent)),
      [],
      name,
    );
  }
  for (const name of ["Level", "Kind", "Status"]) {
    const values = new RegExp(`type ${name} =([^;]*)`).exec(source)![1]!.match(/\w+/g);
    assert.deepEqual(values, schemas[name]!.enum);
  }
});

test("a slip never reaches the default scope, or another route", async () => {
  const watched = await relay(server.url);
  const memory = new Engrain({ url: watched.url });
  const invalid = { name: "EngrainError", code: "invalid_input" };
  for (const scope of [undefined, null, "", " ", "\ud800"])
    assert.throws(() => memory.scoped(scope as string), invalid);
  for (const id of [undefined, "", "..", "../scope"]) await assert.rejects(memory.erase(id as string), invalid);
  await assert.rejects(memory.clear(), invalid);
  await assert.rejects(memory.list({ scope: "ana" } as object), invalid);
  await assert.rejects(memory.add("Has a big number", { size: 1n }), invalid);
  for (const url of ["localhost:19191", "", "http://ana:pw@localhost"])
    assert.throws(() => new Engrain({ url }), invalid);
  assert.deepEqual(watched.paths, []);
});

test("each failure has its code", async () => {
  await assert.rejects(server.remember(" "), { code: "invalid_input", status: 400, message: /empty/ });
  const faulty = await relay(server.url);
  const memory = new Engrain({ url: faulty.url, timeoutMs: 100 });
  faulty.mode = "down";
  await assert.rejects(new Engrain({ url: faulty.url }).stats(), { code: "unreachable", message: /engrain serve/ });
  faulty.mode = "silent";
  await assert.rejects(memory.stats(), { code: "timeout" });
  await assert.rejects(memory.stats({ signal: AbortSignal.abort() }), { name: "AbortError" });
  const page = await listen((_, response) => response.end("<html>"));
  await assert.rejects(new Engrain({ url: page.url }).stats(), { code: "bad_reply" });
  const moved = await listen((_, response) => response.writeHead(307, { Location: `${server.url}/v1/stats` }).end());
  await assert.rejects(new Engrain({ url: moved.url }).stats(), { code: "bad_reply", status: 307 });
});

// Last, since a store that has a key asks everyone for one.
test("a key opens its own scope alone", async () => {
  const key = execFileSync(command, ["keys", "create", "ana", "--db", join(folder, "memory.db")], { stdio: "pipe" });
  const memory = new Engrain({ url: server.url, key: key.toString() });
  assert.equal((await memory.stats()).scope, "ana");
  await assert.rejects(memory.scoped("b").list(), { code: "forbidden", status: 403 });
  await assert.rejects(new Engrain({ url: server.url }).stats(), { code: "unauthorized" });
});
