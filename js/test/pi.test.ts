import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent, type AgentOptions, type AgentTool } from "@earendil-works/pi-agent-core";
import { createModels, fauxAssistantMessage, fauxProvider, fauxThinking, fauxToolCall } from "@earendil-works/pi-ai";
import { Engrain } from "../src/index.ts";
import { PiMemory, type PiMemoryOptions } from "../src/pi.ts";
import { textOf } from "../src/transcript.ts";
import { relay, serve, until } from "./support.ts";

const server = await serve();
const FACT = "My sister Inês lives in Coimbra.";
const QUESTION = "Where does my sister Inês live?";

type Reply = ReturnType<typeof fauxAssistantMessage>;
const calling = (name: string, args = {}) => fauxAssistantMessage(fauxToolCall(name, args), { stopReason: "toolUse" });
const stored = async (scope: string) => (await server.scoped(scope).list({ level: "message" })).map(({ text }) => text);

async function start(client: Engrain, options: PiMemoryOptions = {}, more: Partial<AgentOptions> = {}) {
  const [faux, models] = [fauxProvider(), createModels()];
  models.setProvider(faux.provider);
  const agent = new Agent({
    streamFn: (model, context, options) => models.streamSimple(model, context, options),
    initialState: { model: faux.getModel(), systemPrompt: "Be brief." },
    ...more,
  });
  const errors: Error[] = [];
  const memory = new PiMemory(client, { timeoutMs: 30_000, onError: (error) => errors.push(error), ...options });
  await memory.attach(agent);

  /** Gives the messages of each call to the model, as text. */
  async function say(prompt: string, ...replies: Reply[]) {
    const calls: string[][] = [];
    faux.setResponses(
      (replies.length ? replies : [fauxAssistantMessage("Noted.")]).map((reply) => ({ messages }) => {
        calls.push(messages.map(textOf).filter(Boolean));
        return reply;
      }),
    );
    await agent.prompt(prompt);
    return calls;
  }
  return { agent, memory, say, errors };
}

test("a fact told in one run is before the model in the next, and is not stored again", async () => {
  const first = await start(server.scoped("runs"));
  await first.say(FACT, fauxAssistantMessage([fauxThinking("Private musing."), { type: "text", text: "Good." }]));
  await first.memory.flush();

  const second = await start(server.scoped("runs"), { profile: false });
  const [[system, prompt] = []] = await second.say(QUESTION);
  await second.memory.flush();
  assert.equal(system, "Be brief.");
  assert.match(prompt!, /^<recalled_memory>[^]*Coimbra[^]*Inês live\?$/);
  assert.doesNotMatch(JSON.stringify(second.agent.state.messages), /Coimbra/);
  assert.deepEqual(await stored("runs"), [FACT, "Good.", QUESTION, "Noted."]);
  assert.deepEqual([...first.errors, ...second.errors], []);

  await second.say("Show me what you were given.", fauxAssistantMessage(prompt!));
  await second.memory.flush();
  assert.deepEqual(
    (await stored("runs")).filter((text) => text.includes("Coimbra")),
    [FACT],
  );
});

test("a follow-up is understood, and the conversation is not recalled into itself", async () => {
  await server.scoped("follow").remember(FACT);
  const { say, memory } = await start(server.scoped("follow"), { profile: false });
  await say("I am visiting Inês soon.");
  await memory.flush();
  const asked = (await say("Where does she live?"))[0]!.at(-1)!;
  await memory.flush();
  assert.match(asked, /Coimbra/);
  assert.doesNotMatch(asked, /visiting/);
});

test("recall is for every message, the first or none; a tool round does not ask again", async () => {
  await server.scoped("modes").remember(FACT);
  await server.scoped("modes").remember("The garage door code is kept in the blue drawer.");
  const expected = { every: [2, false, true], first: [1, true, false], never: [0, false, false] };
  for (const recall of ["every", "first", "never"] as const) {
    const watched = await relay(server.url);
    const client = new Engrain({ url: watched.url, scope: "modes" });
    const { say, memory } = await start(client, { recall, profile: false, retain: false, tend: false });
    const rounds = await say(QUESTION, calling("memory_status"), fauxAssistantMessage("Done."));
    assert.equal(rounds[0]![1], rounds[1]![1]);
    const seen = String(await say("Where is the garage door code kept?"));
    await memory.flush();
    const asked = watched.paths.filter((path) => path === "/v1/context").length;
    assert.deepEqual([asked, seen.includes("Coimbra"), seen.includes("blue drawer")], expected[recall], recall);
    assert.ok(!watched.paths.includes("/v1/retain") && !watched.paths.includes("/v1/tend"));
  }
});

test("the profile stays put for prompt caches, the wiki joins in, and an earlier transform is kept", async () => {
  const client = server.scoped("profile");
  await client.remember("Always answer in Portuguese", { kind: "instruction" });
  await client.wiki.add("deploying.md", "# Deploying\n\nReleases go out on Tuesdays, after the canary passes.");
  const transformContext: AgentOptions["transformContext"] = async (all) =>
    all.filter(({ role }) => role !== "assistant");
  const { say, memory } = await start(client, { context: { wiki: "always" } }, { transformContext });
  await say("I am allergic to peanuts.");
  const [second] = await say("Thanks");
  const [third] = await say("When do releases go out?");
  await memory.flush();
  assert.match(second![1]!, /Portuguese/);
  assert.equal(third![1], second![1]);
  assert.match(third!.at(-1)!, /Tuesdays/);
  assert.ok(!third!.includes("Noted."));
});

test("the server's tools run, their mistakes reach the model, and what is forgotten leaves the context", async () => {
  const client = server.scoped("tools");
  const { agent, say } = await start(client, { retain: false, tend: false });
  const names = (await client.tools()).map(({ name }) => `memory_${name}`);
  assert.deepEqual(
    agent.state.tools.map(({ name }) => name),
    names,
  );
  await say("Save it.", calling("memory_remember", { text: FACT }), fauxAssistantMessage("Saved."));
  const [fact] = await client.list();
  assert.equal(fact!.text, FACT);

  agent.reset();
  const forget = () => calling("memory_forget", { id: fact!.id });
  const [before, after] = await say(QUESTION, forget(), calling("memory_forget", {}), fauxAssistantMessage("Gone."));
  assert.match(String(before), /Coimbra/);
  assert.doesNotMatch(String(after), /Coimbra/);
  assert.deepEqual(
    agent.state.messages.flatMap((each) => (each.role === "toolResult" ? each.isError : [])),
    [false, true],
  );
});

test("each turn is retained as it ends, and the run's end tends", async () => {
  const watched = await relay(server.url);
  const { agent, say, memory } = await start(
    new Engrain({ url: watched.url, scope: "order" }),
    {},
    { sessionId: "s1" },
  );
  const seenMidRun: string[][] = [];
  agent.subscribe(async ({ type }) => {
    if (type !== "turn_end" || seenMidRun.length) return;
    await until(async () => (await stored("order")).length, "the first turn");
    seenMidRun.push([...watched.paths]);
  });
  await say(FACT, calling("memory_status"), fauxAssistantMessage("Good."));
  await memory.flush();
  assert.ok(!seenMidRun[0]!.includes("/v1/tend"));
  assert.deepEqual(watched.paths.slice(-2), ["/v1/retain", "/v1/tend"]);
  assert.equal((await server.scoped("order").list({ session: "s1", level: "message" })).length, 2);
});

test("with the server down the agent runs on, and catches up when it is back", async () => {
  const faulty = await relay(server.url);
  faulty.mode = "down";
  const { agent, say, memory, errors } = await start(new Engrain({ url: faulty.url, scope: "outage" }));
  assert.deepEqual(await say(FACT), [["Be brief.", FACT]]);
  assert.equal(agent.state.errorMessage, undefined);
  await assert.rejects(memory.flush(), { code: "unsent" });
  assert.match(errors[0]!.message, /Cannot reach/);

  faulty.mode = "up";
  await say("She has a dog.");
  await memory.flush();
  assert.deepEqual(await stored("outage"), [FACT, "Noted.", "She has a dog.", "Noted."]);
  await until(() => agent.state.tools.length, "the tools");
});

test(
  "a server that never answers does not hold the agent, nor does a handler that throws",
  { timeout: 20_000 },
  async () => {
    const faulty = await relay(server.url);
    faulty.mode = "silent";
    const heard: string[] = [];
    const onError = ({ message }: Error) => assert.fail(heard[heard.push(message) - 1]);
    const { agent, say } = await start(new Engrain({ url: faulty.url }), { timeoutMs: 50, onError });
    await say(FACT);
    assert.equal((await say(QUESTION))[0]!.at(-1), QUESTION);
    assert.equal(agent.state.errorMessage, undefined);
    assert.match(heard[0]!, /no reply in 50 ms/);
  },
);

test("a message that the server refuses, or a failed reply, takes no other with it", async () => {
  const { say, memory, errors } = await start(server.scoped("refused"), { recall: "never" });
  await say("word ".repeat(250_000));
  await say(FACT, fauxAssistantMessage("Half a rep", { stopReason: "error", errorMessage: "Overloaded" }));
  await memory.flush();
  assert.deepEqual(await stored("refused"), ["Noted.", FACT]);
  assert.match(String(errors), /limit/);
});

test("tool calls are logged, and the next session gets the handoff, a file's past once, and a failure's fix", async () => {
  const client = server.scoped("work");
  let isFixed = false;
  const tool = (name: string, run: () => string): AgentTool => ({
    name,
    label: name,
    description: name,
    parameters: { type: "object", properties: {} },
    execute: async () => ({ content: [{ type: "text", text: run() }], details: undefined }),
  });
  const bash = tool("bash", () => (isFixed ? "ok" : assert.fail("TypeError: rate is undefined")));
  const tools = [bash, tool("edit", () => String((isFixed = true))), tool("read", () => "Private text")];
  const [check, edit] = [() => calling("bash", { command: "npm test" }), () => calling("edit", { path: "tax.ts" })];
  async function session(prompt: string, ...replies: Reply[]) {
    const { agent, say, memory, errors } = await start(client, { tend: false });
    [agent.state.tools, isFixed] = [tools, false];
    const rounds = await say(prompt, ...replies);
    await memory.flush();
    assert.deepEqual(errors, []);
    return rounds;
  }

  await session("Make the tax tests pass for Portugal.", check(), edit(), check(), fauxAssistantMessage("Fixed."));
  assert.deepEqual(
    (await client.list({ level: "step" })).map(({ text }) => text),
    ["Ran `npm test`, which failed: TypeError: rate is undefined", "Edited tax.ts", "Ran `npm test`"],
  );
  const read = calling("read", { path: "tax.ts" });
  const [first, failed, opened, edited] = await session("Hello", check(), read, edit(), fauxAssistantMessage("Hi."));
  assert.match(first!.at(-1)!, /last session[^]*edited: tax\.ts/);
  assert.match(failed!.at(-1)!, /failed: `npm test`[^]*tax\.ts/);
  assert.match(opened!.at(-1)!, /edited for: Make the tax tests pass/);
  assert.deepEqual(edited, [...opened!, "true"]);

  const { agent, say, memory } = await start(client, { tend: false });
  agent.state.tools = tools;
  await say("Add the reduced rate for books in Spain.", edit(), fauxAssistantMessage("Added."));
  await memory.flush();
  const kept = agent.state.messages.filter(({ role }) => !["user", "assistant", "toolResult"].includes(role));
  agent.state.messages = [...kept, { role: "user", content: "A summary.", timestamp: Date.now() }];
  const [compacted] = await say("Thanks");
  await memory.flush();
  assert.match(compacted!.at(-2)!, /this session so far[^]*books in Spain[^]*A summary\.$/);
});

test("one project's sessions reach no other, whether they were captured or imported", async () => {
  const client = server.scoped("projects");
  const said = (name: string) => `The billing service uses the ${name} database.`;
  const metadata = { source: "claude-code", cwd: "/code/imported" };
  await client.retain([{ role: "user", content: said("Oracle"), metadata }], { session: "past" });
  const named = await start(client, { project: "/code/api", tend: false });
  await named.say(said("Postgres"));
  await named.memory.flush();
  const here = await start(client, { tend: false });
  const execute = async () => ({ content: [], details: undefined });
  here.agent.state.tools = [{ name: "edit", label: "", description: "", parameters: { type: "object" }, execute }];
  await here.say("The billing report reads the SQLite database.", calling("edit", { path: "a.ts" }), fauxAssistantMessage("Done."));
  await here.memory.flush();

  async function told(project: PiMemoryOptions["project"]) {
    const { say, errors } = await start(client, { project, retain: false, tend: false });
    const query = "Which database does billing use?";
    const rounds = await say(query, calling("memory_recall", { query }), calling("memory_work_log"), fauxAssistantMessage("Hm."));
    assert.deepEqual(errors, []);
    return ["Oracle", "Postgres", "SQLite"].filter((name) => String(rounds).includes(name));
  }
  assert.deepEqual(await told("/code/imported"), ["Oracle"]);
  assert.deepEqual(await told("/code/api"), ["Postgres"]);
  assert.deepEqual(await told(undefined), ["SQLite"]);
  assert.deepEqual(await told("/code/new"), []);
  assert.deepEqual(await told(false), ["Oracle", "Postgres", "SQLite"]);
});
