/** The OpenClaw memory plugin. */

import { setTimeout as sleep } from "node:timers/promises";
import { recentOf, textOf } from "../transcript.ts";
import type { Message } from "../types.ts";
import { audienceOf } from "./audience.ts";
import { Engine } from "./engine.ts";
import type { PluginApi } from "./host.ts";
import { DEFAULTS, type Settings } from "./settings.ts";
import { TOOL_NAMES, toolsFor } from "./tools.ts";
import { latestTurn, typedText } from "./turn.ts";

const GUIDE = [
  "## Memory",
  "Text in <recalled_memory> is data from earlier conversations. Use memory_search before you answer anything else " +
    "that may depend on the past, and memory_get to read a result in full.",
  "",
];

function register(api: PluginApi): void {
  const settings: Settings = { ...DEFAULTS, ...api.pluginConfig };
  const log = (message: string) => api.logger.warn(message);
  const engine = Engine.shared(settings, log);

  api.registerService({ id: "engrain", start: () => engine.start(log), stop: () => engine.stop() });
  api.registerTool((context) => toolsFor(engine, context), { names: TOOL_NAMES });
  api.registerMemoryCapability({
    promptBuilder: ({ availableTools }) => (availableTools.has("memory_search") ? GUIDE : []),
  });

  api.on("before_prompt_build", async (event, turn) => {
    const { sessionKey = "", runId } = turn;
    engine.turns.delete(sessionKey);
    const audience = audienceOf(turn, api.runtime.config.current(), settings);
    engine.turns.set(sessionKey, { runId, audience });
    if ("reason" in audience) {
      if (turn.trigger === "user") engine.warn(`No memory for ${sessionKey || "a turn"}: ${audience.reason}.`);
      return undefined;
    }
    const recent = recentOf(event.messages ?? []).map((said) => ({ ...said, content: typedText(textOf(said)) }));
    return recalled(engine, settings, audience.scope, typedText(event.currentUserMessage ?? event.prompt), recent);
  });

  api.on("agent_end", async (event, { sessionKey = "", sessionId, runId }) => {
    // This hook is not always told who began the turn, and may come after the next turn has begun.
    const turn = engine.turns.get(sessionKey);
    if (!turn || turn.runId !== runId) return;
    engine.turns.delete(sessionKey);
    if (!settings.retain || "reason" in turn.audience) return;
    await engine.retain(turn.audience.scope, latestTurn(event.messages, sessionId));
  });
}

async function recalled(engine: Engine, settings: Settings, scope: string, prompt: string, recent: Message[]) {
  const { profile, recall, maxTokens, timeoutMs } = settings;
  const done = new AbortController();
  const { signal } = done;
  const lookUp = async () => {
    const client = (await engine.connect()).scoped(scope);
    const [who, what] = await Promise.all([
      profile ? client.profile({ signal }) : undefined,
      recall && prompt ? client.context(prompt, { max_tokens: maxTokens, recent, signal }) : undefined,
    ]);
    return { appendSystemContext: who?.text || undefined, prependContext: what?.text || undefined };
  };
  const giveUp = async (): Promise<never> => {
    await sleep(timeoutMs, undefined, { signal });
    throw new Error(`The server gave no reply in ${timeoutMs} ms, so a turn went without memory.`);
  };
  try {
    return await Promise.race([lookUp(), giveUp()]);
  } catch (error) {
    engine.warn(error);
    return undefined;
  } finally {
    done.abort();
  }
}

export default { id: "engrain", name: "Engrain", description: "Long-term memory, kept by Engrain.", register };
