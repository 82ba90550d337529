/** The OpenClaw memory plugin. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Engrain } from "../client.ts";
import { recentOf, textOf } from "../transcript.ts";
import { WorkRecall } from "../work.ts";
import { type Audience, audienceOf } from "./audience.ts";
import { Engine } from "./engine.ts";
import type { HookContext, PluginApi } from "./host.ts";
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
    const project = (settings.project ?? turn.workspaceDir) || undefined;
    const audience = { ...audienceOf(turn, api.runtime.config.current(), settings), project };
    engine.turns.set(sessionKey, { runId, audience });
    if ("reason" in audience) {
      if (turn.trigger === "user") engine.warn(`No memory for ${sessionKey || "a turn"}: ${audience.reason}.`);
      return undefined;
    }
    const recent = recentOf(event.messages ?? []).map((said) => ({ ...said, content: typedText(textOf(said)) }));
    const prompt = typedText(event.currentUserMessage ?? event.prompt);
    return inTime(engine, settings, audience, async (client, signal) => {
      const { profile, recall, maxTokens: max_tokens } = settings;
      const who = profile ? await client.profile({ signal }) : undefined;
      const given = who?.records.map(({ id }) => id);
      const [handoff, what] = await Promise.all([
        recall && settings.work ? handoffOnce(engine, client, turn, who?.text ?? "", signal) : "",
        recall && prompt ? client.context(prompt, { max_tokens, recent, given, signal }) : undefined,
      ]);
      const prependContext = [handoff, what?.text].filter(Boolean).join("\n\n") || undefined;
      return { appendSystemContext: who?.text || undefined, prependContext };
    });
  });

  api.on("after_compaction", (_event, { sessionKey = "" }) => void engine.work.delete(sessionKey));

  api.registerAgentToolResultMiddleware(
    async ({ toolCallId, toolName, args, isError, result }, { sessionKey = "" }) => {
      const [audience, work] = [engine.turns.get(sessionKey)?.audience, engine.work.get(sessionKey)?.recall];
      if (!audience || "reason" in audience || !work) return undefined;
      const call = { id: toolCallId, name: toolName, arguments: args };
      const text = await inTime(engine, settings, audience, (client, signal) =>
        work.about(client, call, { ...result, isError }, signal),
      );
      return text ? { result: { ...result, content: [...result.content, { type: "text", text }] } } : undefined;
    },
    { runtimes: ["openclaw"] },
  );

  api.on("agent_end", async (event, { sessionKey = "", sessionId, runId }) => {
    // This hook is not always told who began the turn, and may come after the next turn has begun.
    const turn = engine.turns.get(sessionKey);
    if (!turn || turn.runId !== runId) return;
    engine.turns.delete(sessionKey);
    if (!settings.retain || "reason" in turn.audience) return;
    await engine.retain(turn.audience.scope, latestTurn(event.messages, sessionId, settings.work));
  });
}

/** Returns the handoff for a session's first turn, and for its first after a compaction; otherwise "". */
async function handoffOnce(engine: Engine, client: Engrain, turn: HookContext, profile: string, signal: AbortSignal) {
  const { sessionKey = "", sessionId } = turn;
  if (engine.work.has(sessionKey) && engine.work.get(sessionKey)?.sessionId === sessionId) return "";
  const recall = new WorkRecall(sessionId);
  const text = await recall.handoff(client, profile, signal);
  engine.work.set(sessionKey, { sessionId, recall });
  return text;
}

/** Returns what `lookUp` finds for the audience; nothing if it fails or is late. */
async function inTime<Found>(
  engine: Engine,
  { timeoutMs }: Settings,
  audience: Audience,
  lookUp: (client: Engrain, signal: AbortSignal) => Promise<Found>,
): Promise<Found | undefined> {
  const done = new AbortController();
  const { signal } = done;
  const giveUp = async (): Promise<never> => {
    await sleep(timeoutMs, undefined, { signal });
    throw new Error(`The server gave no reply in ${timeoutMs} ms, so a turn went without memory.`);
  };
  try {
    return await Promise.race([engine.clientFor(audience).then((client) => lookUp(client, signal)), giveUp()]);
  } catch (error) {
    engine.warn(error);
    return undefined;
  } finally {
    done.abort();
  }
}

export default { id: "engrain", name: "Engrain", description: "Long-term memory, kept by Engrain.", register };
