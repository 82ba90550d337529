/** Memory for a pi-agent-core agent. */

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent, AgentEvent, AgentMessage, AgentTool } from "@earendil-works/pi-agent-core";
import { checkedTimeout, type Engrain, EngrainError, invalid } from "./client.ts";
import { Outbox } from "./outbox.ts";
import { idOf, recentOf, spoken, textOf } from "./transcript.ts";
import type { ContextOptions, Message } from "./types.ts";

export interface PiMemoryOptions {
  /** For which of the user's messages to recall. By default, every one. */
  recall?: "every" | "first" | "never";
  /** The budget, the filters and the wiki's part in what is recalled. */
  context?: Omit<ContextOptions, "signal">;
  /** Each of these four is on by default. */
  profile?: boolean;
  retain?: boolean;
  tend?: boolean;
  tools?: boolean;
  /** The longest that a message waits for memory. By default 2000. */
  timeoutMs?: number;
  /** Hears every failure. By default, each new one is printed as a warning. */
  onError?: (error: Error) => void;
}

type UserMessage = Extract<AgentMessage, { role: "user" }>;

/** One instance serves one agent. */
export class PiMemory {
  readonly #client: Engrain;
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
  /** The last message for which the server was asked, so that tool rounds neither ask nor wait again. */
  #asked = "";
  #tending: Promise<unknown> = Promise.resolve();
  #tendQueued = false;
  #lastWarning = "";

  constructor(client: Engrain, options: PiMemoryOptions = {}) {
    if (![undefined, "every", "first", "never"].includes(options.recall)) {
      throw invalid(`recall must be "every", "first" or "never", not ${JSON.stringify(options.recall)}.`);
    }
    this.#client = client;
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

  /** Puts the profile before the user's first message, and what is recalled before the message it is for. */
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
      return messages.map((message) => {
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
        this.#turn.push(...spoken(event.message, this.#agent?.sessionId ?? this.#session));
      } else if (event.type === "turn_end") {
        this.#outbox.add(this.#turn.splice(0));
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

  async #lookUp(first: UserMessage, subject: UserMessage, recent: Message[], aborted?: AbortSignal): Promise<void> {
    const { profile, recall, context } = this.#options;
    const signal = AbortSignal.any([AbortSignal.timeout(this.#timeoutMs), ...(aborted ? [aborted] : [])]);
    const fetchProfile = async () => {
      if (profile === false || this.#profile.message === idOf(first)) return;
      this.#profile = { message: idOf(first), text: (await this.#client.profile({ signal })).text };
    };
    const fetchRecalled = async () => {
      if (recall === "never" || this.#recalled.message === idOf(subject) || !textOf(subject).trim()) return;
      const { text } = await this.#client.context(textOf(subject), { recent, ...context, signal });
      this.#recalled = { message: idOf(subject), text };
    };
    // What the last turn told may still be on its way.
    await Promise.race([this.#outbox.sent(), sleep(this.#timeoutMs / 2, undefined, { ref: false })]);
    for (const result of await Promise.allSettled([fetchProfile(), fetchRecalled()])) {
      if (result.status === "rejected" && !aborted?.aborted) this.#report(result.reason);
    }
  }

  /** What was just forgotten must not be shown again. */
  #dropBlocks(): void {
    this.#profile = this.#recalled = { message: "", text: "" };
    this.#asked = "";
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
