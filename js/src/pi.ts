/** Memory for a pi-agent-core agent. */

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent, AgentEvent, AgentMessage, AgentTool } from "@earendil-works/pi-agent-core";
import { checkedTimeout, type Engrain, EngrainError, invalid } from "./client.ts";
import { Outbox } from "./outbox.ts";
import { idOf, recentOf, spoken, textOf } from "./transcript.ts";
import type { ContextOptions, Message } from "./types.ts";
import { callsOf, WorkRecall, worked } from "./work.ts";

export interface PiMemoryOptions {
  /** For which of the user's messages to recall. By default, every one. */
  recall?: "every" | "first" | "never";
  /** The budget, the filters and the wiki's part in what is recalled. */
  context?: Omit<ContextOptions, "signal">;
  /** Each of these five is on by default. */
  profile?: boolean;
  retain?: boolean;
  tend?: boolean;
  tools?: boolean;
  /** The work log: storing tool calls, the handoff, and recall by file and by failed command. */
  work?: boolean;
  /** The folder that the agent works in; by default the client's, or this process's. `false` reads every project. */
  project?: string | false;
  /** The longest that a message waits for memory. By default 2000. */
  timeoutMs?: number;
  /** Hears every failure. By default, each new one is printed as a warning. */
  onError?: (error: Error) => void;
}

type UserMessage = Extract<AgentMessage, { role: "user" }>;

/** One instance serves one agent. */
export class PiMemory {
  readonly #client: Engrain;
  /** Whether the caller named the project. If not, a conversation is the folder's only once it does work there. */
  readonly #isNamed: boolean;
  readonly #options: PiMemoryOptions;
  readonly #timeoutMs: number;
  readonly #outbox: Outbox;
  readonly #session = randomUUID();
  /** Held back until the turn ends, so that a message is not recalled for itself. */
  readonly #turn: Message[] = [];
  #agent: Agent | undefined;
  #toolsPending = false;
  #profile = { message: "", text: "" };
  #recalled = { message: "", text: "" };
  /** The ids of the records in the profile. */
  #given: string[] = [];
  #work: WorkRecall | undefined;
  /** What was recalled for each tool call, by its id. It stays beside the result, so that prompt caches keep working. */
  readonly #notes = new Map<string, string>();
  /** The last message for which the server was asked, so that tool rounds neither ask nor wait again. */
  #asked = "";
  #tending: Promise<unknown> = Promise.resolve();
  #tendQueued = false;
  #lastWarning = "";

  constructor(client: Engrain, options: PiMemoryOptions = {}) {
    if (![undefined, "every", "first", "never"].includes(options.recall)) {
      throw invalid(`recall must be "every", "first" or "never", not ${JSON.stringify(options.recall)}.`);
    }
    const project = options.project ?? client.project ?? ".";
    this.#client = client.inProject(project === false ? undefined : resolve(project));
    this.#isNamed = Boolean(options.project ?? client.project);
    this.#options = options;
    this.#timeoutMs = checkedTimeout(options.timeoutMs ?? 2_000);
    this.#outbox = new Outbox((messages) => client.retain(messages), this.#report);
  }

  /** Adds recall, capture and the tools to what the agent has. It succeeds while the server is down, too. */
  async attach(agent: Agent): Promise<this> {
    if (this.#agent) throw invalid("This PiMemory has an agent already. Make one for each.");
    this.#agent = agent;
    const before = agent.transformContext;
    agent.transformContext = async (messages, signal) =>
      this.transformContext(before ? await before(messages, signal) : messages, signal);
    agent.subscribe(this.onEvent);
    this.#toolsPending = this.#options.tools !== false;
    await this.#addTools();
    return this;
  }

  /** Puts the profile and the handoff before the user's first message, and what is recalled before the message it is for. */
  readonly transformContext = async (messages: AgentMessage[], signal?: AbortSignal): Promise<AgentMessage[]> => {
    try {
      const said = messages.filter((message) => message.role === "user");
      const [first, latest] = [said[0], said.at(-1)];
      if (!first || !latest) return messages;
      const subject = this.#options.recall === "first" ? first : latest;
      if (this.#asked !== idOf(latest)) {
        this.#asked = idOf(latest);
        await this.#lookUp(first, subject, recentOf(messages.slice(0, messages.indexOf(subject))), signal);
      }
      await this.#lookUpCalls(messages.slice(messages.lastIndexOf(latest)), signal);
      return messages.map((message) => {
        if (message.role === "toolResult") {
          const text = this.#notes.get(message.toolCallId);
          return text ? { ...message, content: [...message.content, { type: "text" as const, text }] } : message;
        }
        if (message !== first && message !== subject) return message;
        const blocks = [this.#profile, this.#recalled].filter((block) => block.text && block.message === idOf(message));
        return blocks.length ? prefixed(message, blocks.map((block) => block.text).join("\n\n")) : message;
      });
    } catch (error) {
      this.#report(error);
      return messages;
    }
  };

  /** For `agent.subscribe`. pi waits for its listeners, so this one only starts its work. */
  readonly onEvent = (event: AgentEvent): void => {
    try {
      if (event.type === "message_end" && this.#options.retain !== false) {
        const said = spoken(event.message, this.#sessionId);
        this.#turn.push(...(this.#isNamed ? this.#ofProject(said) : said));
      } else if (event.type === "turn_end") {
        const logs = this.#options.retain !== false && this.#options.work !== false;
        const calls = logs ? worked(event.message, event.toolResults, this.#sessionId) : [];
        this.#outbox.add([...this.#turn.splice(0), ...this.#ofProject(calls)]);
        void this.#outbox.send();
      } else if (event.type === "agent_end") {
        void this.#addTools();
        if (this.#options.tend !== false) this.#tendSoon();
      }
    } catch (error) {
      this.#report(error);
    }
  };

  /** The server's tools, each named with `memory_` in front. */
  async tools(signal?: AbortSignal): Promise<AgentTool[]> {
    return (await this.#client.tools({ signal })).map((tool) => ({
      name: `memory_${tool.name}`,
      label: tool.title,
      description: tool.description,
      parameters: tool.parameters,
      execute: async (_callId, args, signal) => {
        const { text, is_error } = await this.#client.callTool(tool.name, args, { signal });
        if (tool.destructive && !is_error) this.#dropBlocks();
        return { content: [{ type: "text", text }], details: undefined, isError: is_error };
      },
    }));
  }

  /** Waits for the work in the background, and rejects if messages remain unsent. */
  async flush(): Promise<void> {
    await this.#tending;
    await this.#outbox.send();
    if (!this.#outbox.empty) {
      throw new EngrainError("unsent", `Some messages are not stored yet. Check ${this.#client.url} and flush again.`);
    }
  }

  get #sessionId(): string {
    return this.#agent?.sessionId ?? this.#session;
  }

  /** Marks the messages as an import of pi's own transcript would. */
  #ofProject(messages: Message[]): Message[] {
    const cwd = this.#client.project;
    return cwd ? messages.map((message) => ({ ...message, metadata: { source: "pi/openclaw", cwd } })) : messages;
  }

  /** Looks up each new tool result of the turn, once. */
  async #lookUpCalls(turn: AgentMessage[], aborted?: AbortSignal): Promise<void> {
    const [work, signal] = [this.#work, this.#limited(aborted)];
    const calls = turn.flatMap(callsOf);
    const lookUps = turn.map(async (result) => {
      if (!work || result.role !== "toolResult" || this.#notes.has(result.toolCallId)) return;
      const call = calls.find(({ id }) => id === result.toolCallId);
      this.#notes.set(result.toolCallId, "");
      if (call) this.#notes.set(call.id, await work.about(this.#client, call, result, signal));
    });
    await this.#settle(lookUps, aborted);
  }

  #limited(aborted?: AbortSignal): AbortSignal {
    return AbortSignal.any([AbortSignal.timeout(this.#timeoutMs), ...(aborted ? [aborted] : [])]);
  }

  async #settle(lookUps: Promise<void>[], aborted?: AbortSignal): Promise<void> {
    for (const result of await Promise.allSettled(lookUps)) {
      if (result.status === "rejected" && !aborted?.aborted) this.#report(result.reason);
    }
  }

  async #lookUp(first: UserMessage, subject: UserMessage, recent: Message[], aborted?: AbortSignal): Promise<void> {
    const { profile, recall, context, work } = this.#options;
    const signal = this.#limited(aborted);
    // The first message is another in a new conversation, and after a compaction.
    const fetchOpening = async () => {
      if (this.#profile.message === idOf(first)) return;
      const who = profile === false ? undefined : await this.#client.profile({ signal });
      this.#given = who?.records.map(({ id }) => id) ?? [];
      this.#work = work === false || recall === "never" ? undefined : new WorkRecall(this.#sessionId);
      const handoff = await this.#work?.handoff(this.#client, who?.text ?? "", signal);
      this.#profile = { message: idOf(first), text: [who?.text, handoff].filter(Boolean).join("\n\n") };
    };
    const fetchRecalled = async () => {
      if (recall === "never" || this.#recalled.message === idOf(subject) || !textOf(subject).trim()) return;
      const { text } = await this.#client.context(textOf(subject), { recent, given: this.#given, ...context, signal });
      this.#recalled = { message: idOf(subject), text };
    };
    // What the last turn told may still be on its way.
    await Promise.race([this.#outbox.sent(), sleep(this.#timeoutMs / 2, undefined, { ref: false })]);
    await this.#settle([fetchOpening()], aborted);
    if (!signal.aborted) await this.#settle([fetchRecalled()], aborted);
  }

  /** What was just forgotten must not be shown again. */
  #dropBlocks(): void {
    this.#profile = this.#recalled = { message: "", text: "" };
    this.#asked = "";
    for (const id of this.#notes.keys()) this.#notes.set(id, "");
  }

  async #addTools(): Promise<void> {
    const state = this.#agent?.state;
    if (!state || !this.#toolsPending) return;
    try {
      const tools = await this.tools(AbortSignal.timeout(this.#timeoutMs));
      state.tools = [...state.tools, ...tools.filter((tool) => !state.tools.some(({ name }) => name === tool.name))];
      this.#toolsPending = false;
    } catch (error) {
      this.#report(error);
    }
  }

  /** One at a time, and at most one more in line. */
  #tendSoon(): void {
    if (this.#tendQueued) return;
    this.#tendQueued = true;
    this.#tending = this.#tending
      .then(async () => {
        await this.#outbox.sent();
        this.#tendQueued = false;
        await this.#client.tend();
      })
      .catch(this.#report);
  }

  readonly #report = (cause: unknown): void => {
    let error = cause instanceof Error ? cause : new Error(String(cause));
    if (error.name === "TimeoutError") {
      error = new EngrainError("timeout", `${this.#client.url} gave no reply in ${this.#timeoutMs} ms.`, { cause });
    }
    try {
      if (this.#options.onError) return void Promise.resolve(this.#options.onError(error)).catch(() => {});
    } catch {
      // A handler that throws must not break the agent either.
    }
    if (error.message !== this.#lastWarning) console.warn(`engrain: ${(this.#lastWarning = error.message)}`);
  };
}

function prefixed(message: UserMessage, text: string): UserMessage {
  const { content } = message;
  const parts = typeof content === "string" ? [{ type: "text" as const, text: content }] : content;
  return { ...message, content: [{ type: "text", text }, ...parts] };
}
