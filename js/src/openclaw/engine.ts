/** What lasts between turns: the server, its tools, unsent messages, and whose turns are under way. */

import { setTimeout as sleep } from "node:timers/promises";
import { Engrain } from "../client.ts";
import { Outbox } from "../outbox.ts";
import type { Message, Tool } from "../types.ts";
import type { WorkRecall } from "../work.ts";
import type { Audience, Withheld } from "./audience.ts";
import { type Server, startServer } from "./server.ts";
import type { Settings } from "./settings.ts";

const RESTART_MS = 10_000;
const LAST_WRITES_MS = 3_000;

export class Engine {
  /** Empty until the server has answered. */
  tools: Tool[] = [];
  /** By session key. A tool is not told who began its turn, so it goes by what the prompt's hook found. */
  readonly turns = new Map<string, { runId?: string; audience: Audience | Withheld }>();
  /** By session key, for each conversation that has had its handoff. */
  readonly work = new Map<string, { sessionId?: string; recall: WorkRecall }>();
  readonly #settings: Settings;
  readonly #outboxes = new Map<string, Outbox>();
  #log: (message: string) => void;
  #server: Server | undefined;
  #running = false;
  #startedAt = -Infinity;
  #lastWarning = "";

  /** OpenClaw may load a plugin several times in one process, and starts the service of only one copy. */
  static shared(settings: Settings, log: (message: string) => void): Engine {
    const holder = globalThis as Record<symbol, Map<string, Engine> | undefined>;
    const engines = (holder[Symbol.for("engrain.openclaw")] ??= new Map());
    const identity = JSON.stringify(settings);
    if (!engines.has(identity)) engines.set(identity, new Engine(settings, log));
    return engines.get(identity);
  }

  constructor(settings: Settings, log: (message: string) => void) {
    this.#settings = settings;
    this.#log = log;
  }

  /** Waits only a little for the server, whose first start downloads a model. */
  async start(log: (message: string) => void): Promise<void> {
    this.#log = log;
    this.#running = true;
    await Promise.race([this.connect().catch(this.warn), sleep(this.#settings.timeoutMs, undefined, { ref: false })]);
  }

  async stop(): Promise<void> {
    const sent = Promise.all([...this.#outboxes.values()].map((outbox) => outbox.send()));
    await Promise.race([sent, sleep(LAST_WRITES_MS, undefined, { ref: false })]);
    if ([...this.#outboxes.values()].some((outbox) => !outbox.empty)) this.warn("Some messages were not stored.");
    this.#running = false;
    const server = this.#server;
    this.#server = undefined;
    await server?.stop();
    this.#startedAt = -Infinity;
  }

  /** Starts the server again if it has ended. */
  async connect(): Promise<Engrain> {
    const { url, key } = this.#settings;
    const client = url ? new Engrain({ url, key }) : await this.#ownServer().client;
    if (!this.tools.length) this.tools = await client.tools();
    return client;
  }

  async clientFor({ scope, project }: Audience): Promise<Engrain> {
    return (await this.connect()).scoped(scope).inProject(project);
  }

  async retain(scope: string, messages: Message[]): Promise<void> {
    const send = async (batch: Message[]) => (await this.connect()).scoped(scope).retain(batch);
    const outbox = this.#outboxes.get(scope) ?? new Outbox(send, this.warn);
    this.#outboxes.set(scope, outbox);
    outbox.add(messages);
    await Promise.all([...this.#outboxes.values()].map((each) => each.send()));
  }

  readonly warn = (problem: unknown): void => {
    const message = problem instanceof Error ? problem.message : String(problem);
    if (message !== this.#lastWarning) this.#log(`engrain: ${(this.#lastWarning = message)}`);
  };

  #ownServer(): Server {
    if (this.#server) return this.#server;
    if (!this.#running) throw new Error('The server runs only with the Gateway. Without that, set "url".');
    if (performance.now() - this.#startedAt < RESTART_MS)
      throw new Error("The server has ended; a later turn starts it again.");
    this.#startedAt = performance.now();
    const server = (this.#server = startServer(this.#settings, this.warn));
    void server.ended.then(() => {
      if (this.#server === server) this.#server = undefined;
    });
    return server;
  }
}
