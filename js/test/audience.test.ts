import assert from "node:assert/strict";
import { test } from "node:test";
import { audienceOf } from "../src/openclaw/audience.ts";
import type { HookContext, HostConfig } from "../src/openclaw/host.ts";
import { DEFAULTS } from "../src/openclaw/settings.ts";

function scopeOf(sessionKey?: string, config: HostConfig = {}, turn: HookContext = {}, privateSessions: string[] = []) {
  const audience = audienceOf({ sessionKey, trigger: "user", ...turn }, config, { ...DEFAULTS, privateSessions });
  if ("reason" in audience) return undefined;
  assert.equal(audience.private, audience.scope.split("/").length === 2);
  return audience.scope;
}

const MAIN = "agent:main:main";

test("the owner's chats share one scope for each agent", () => {
  assert.equal(scopeOf(MAIN), "openclaw/main");
  assert.equal(scopeOf(`${MAIN}:thread:17.1`), "openclaw/main");
  assert.equal(scopeOf("agent:main:dashboard:1f", {}, { channel: "webchat" }), "openclaw/main");
  assert.equal(scopeOf("agent:work:main"), "openclaw/work");
});

test("each group, room and separate direct chat has a scope of its own", () => {
  const chats = [
    "telegram:group:-100123",
    "telegram:group:-100123:topic:42",
    "discord:channel:1",
    "slack:work:channel:C1",
    "matrix:channel:!a/b:example.org",
    "irc:channel:main",
    "signal:group:x:direct:1",
    "direct:ben",
    "telegram:direct:7",
    "telegram:work:direct:7",
  ];
  const scopes = chats.map((chat) => scopeOf(`agent:main:${chat}`));
  assert.equal(new Set(scopes).size, chats.length);
  for (const scope of scopes) assert.match(scope!, /^openclaw\/main\/[^/]+$/);
  assert.equal(scopeOf("agent:main:discord:channel:1:thread:9"), scopeOf("agent:main:discord:channel:1"));
});

test("the owner can vouch for a session, but not for a group", () => {
  const [direct, group] = ["agent:main:telegram:direct:7", "agent:main:telegram:group:7"];
  assert.equal(scopeOf(direct, {}, {}, [direct]), "openclaw/main");
  assert.notEqual(scopeOf(`${direct}1`, {}, {}, [direct]), "openclaw/main");
  assert.notEqual(scopeOf(group, {}, {}, [group]), "openclaw/main");
});

test("a session of no known kind has no memory", () => {
  const chats = ["global", "subagent:1", "cron:1", "hook:1", "acp:1", "mainly", "main:heartbeat", "dashboard:1"];
  for (const key of [undefined, "", "main", "global", "123@g.us", ...chats.map((chat) => `agent:main:${chat}`)]) {
    assert.equal(scopeOf(key), undefined, key);
  }
  assert.equal(scopeOf("agent:main:dashboard:incognito-1", {}, { channel: "webchat" }), undefined);
});

test("nor has a turn that no person began", () => {
  for (const trigger of [undefined, "heartbeat", "cron", "memory"])
    assert.equal(scopeOf(MAIN, {}, { trigger }), undefined);
  for (const kind of [undefined, "inter_session", "internal_system"]) {
    assert.equal(scopeOf(MAIN, {}, { inputProvenance: { kind } }), undefined);
  }
});

test("nor has a main session into which groups or strangers are routed", () => {
  const open = { telegram: { accounts: { bot: { dmPolicy: "open" } } } };
  const shared: HostConfig[] = [
    { session: { groupScope: "main" } },
    { session: { scope: "global" } },
    { bindings: [{ agentId: "main", session: { groupScope: "main" } }] },
    { bindings: [{ agentId: " Main", session: { groupScope: "main" } }] },
    { channels: open },
    { channels: open, session: { dmScope: "per-peer" }, bindings: [{ agentId: "main", session: { dmScope: "main" } }] },
  ];
  for (const config of shared) assert.equal(scopeOf(MAIN, config, {}, [MAIN]), undefined, JSON.stringify(config));
  assert.ok(scopeOf(MAIN, { bindings: [{ agentId: "team", session: { groupScope: "main" } }] }));
  assert.ok(scopeOf(MAIN, { channels: open, session: { dmScope: "per-peer" } }));
});
