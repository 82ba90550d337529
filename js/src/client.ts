/** The REST client. It needs nothing but `fetch`. */

import type * as T from "./types.ts";

const PAGE = 200;

export interface EngrainOptions {
  /** By default http://127.0.0.1:19191, where `engrain serve` listens. */
  url?: string;
  /** From `engrain keys create`. */
  key?: string;
  /** Whose memory. By default the server's scope, or the key's. */
  scope?: string;
  /** The full path of a coding agent's folder. Other projects' sessions in the scope are then not read. */
  project?: string;
  /** For each request. By default a minute. */
  timeoutMs?: number;
}

export class EngrainError extends Error {
  override readonly name = "EngrainError";
  /** The server's code, such as "not_found"; or "unreachable", "timeout" or "bad_reply". */
  readonly code: string;
  /** The HTTP status, if there was a reply. */
  readonly status: number | undefined;

  constructor(code: string, message: string, options: ErrorOptions & { status?: number } = {}) {
    super(message, options);
    this.code = code;
    this.status = options.status;
  }
}

export class Engrain {
  readonly url: string;
  readonly scope: string | undefined;
  readonly project: string | undefined;
  readonly #key: string | undefined;
  readonly #timeoutMs: number;

  constructor({ url = "http://127.0.0.1:19191", key, scope, project, timeoutMs = 60_000 }: EngrainOptions = {}) {
    // Neither is quoted in its error, since either may hold a secret.
    if (!URL.canParse(url) || !/^https?:\/\/[^@?#]+$/i.test(url)) {
      throw invalid("url must be like http://127.0.0.1:19191, without a password or a query.");
    }
    if (key && !/^[!-~]+$/.test(key.trim())) throw invalid("That is not a key. `engrain keys create` makes one.");
    this.url = url.replace(/\/+$/, "");
    this.scope = scope === undefined ? undefined : checkedScope(scope);
    if (project !== undefined && !(typeof project === "string" && project.trim() && project.isWellFormed())) {
      throw invalid(`project must be the path of a folder, not ${JSON.stringify(project)}.`);
    }
    this.project = project;
    this.#key = key?.trim();
    this.#timeoutMs = checkedTimeout(timeoutMs);
  }

  /** The same server and key, another scope. */
  scoped(scope: string): Engrain {
    return this.#with({ scope: checkedScope(scope) });
  }

  /** The same scope, as the project in that folder may read it; or without one, whole. */
  inProject(project: string | undefined): Engrain {
    return this.#with({ project });
  }

  #with(changes: EngrainOptions): Engrain {
    const { url, scope, project } = this;
    return new Engrain({ url, scope, project, key: this.#key, timeoutMs: this.#timeoutMs, ...changes });
  }

  /** Stores what is new of a conversation. */
  retain(
    messages: readonly T.Message[],
    options: T.Abortable & { session?: string; embed?: boolean } = {},
  ): Promise<T.Retained> {
    return this.request("POST", "/v1/retain", { ...options, messages });
  }

  remember(text: string, options: T.RememberOptions = {}): Promise<T.MemoryRecord> {
    return this.request("POST", "/v1/remember", { ...options, text });
  }

  recall(query: string, options: T.RecallOptions = {}): Promise<T.Hit[]> {
    return this.request("POST", "/v1/recall", { ...options, query });
  }

  /** What is relevant to the prompt, as dated lines within a budget; or nothing. */
  context(prompt: string, options: T.ContextOptions = {}): Promise<T.Context> {
    return this.request("POST", "/v1/context", { ...options, prompt });
  }

  ask(question: string, options: T.AskOptions = {}): Promise<T.Answer> {
    return this.request("POST", "/v1/ask", { ...options, question });
  }

  profile(options: T.Abortable & { max_tokens?: number; also?: string[] } = {}): Promise<T.Profile> {
    return this.request("GET", "/v1/profile", options);
  }

  /** The record, whatever its status; `null` if this scope has none of that id. */
  async get(id: string, options: T.Abortable = {}): Promise<T.MemoryRecord | null> {
    try {
      return await this.request("GET", `/v1/records/${segment(id)}`, options);
    } catch (error) {
      if (error instanceof EngrainError && error.code === "not_found") return null;
      throw error;
    }
  }

  /** Every matching record, in order of arrival, fetched a page at a time. */
  async *records(options: T.RecordsOptions = {}): AsyncGenerator<T.MemoryRecord> {
    type Page = { items: T.MemoryRecord[]; next: string | null };
    let cursor: string | null = null;
    do {
      const page: Page = await this.request("GET", "/v1/records", { ...options, limit: PAGE, cursor });
      yield* page.items;
      cursor = page.next;
    } while (cursor);
  }

  async history(id: string, options: T.Abortable = {}): Promise<T.MemoryRecord[]> {
    return this.request("GET", `/v1/records/${segment(id)}/history`, options);
  }

  /** Returns a new version, with a new id. A pin alone makes none. */
  async update(id: string, changes: T.Changes): Promise<T.MemoryRecord> {
    return this.request("PATCH", `/v1/records/${segment(id)}`, changes);
  }

  /** Archives the record, and returns what went. */
  async forget(id: string, { also = [], ...options }: T.Abortable & { also?: string[] } = {}): Promise<T.MemoryRecord[]> {
    const query = new URLSearchParams(also.map((scope): [string, string] => ["also", scope]));
    return this.request("POST", `/v1/records/${segment(id)}/forget?${query}`, options);
  }

  async restore(id: string, options: T.Abortable = {}): Promise<T.MemoryRecord> {
    return this.request("POST", `/v1/records/${segment(id)}/restore`, options);
  }

  /** Removes the record for good, with all that was derived from it, and returns what went. */
  async erase(id: string, options: T.EraseOptions = {}): Promise<T.MemoryRecord[]> {
    return this.request("DELETE", `/v1/records/${segment(id)}`, options);
  }

  /** Removes for good the records of a session or a filter, and returns what went, or with `dry_run` would go. */
  eraseMatching(options: T.EraseMatchingOptions): Promise<T.MemoryRecord[]> {
    return this.request("POST", "/v1/erase", options);
  }

  /** Removes the whole scope for good, and with `recursive` all beneath it. The client must name its scope. */
  async eraseScope(options: T.Abortable & { recursive?: boolean } = {}): Promise<T.ErasedScope> {
    if (this.scope === undefined) throw invalid('Name the scope, as in scoped("ana"). Nothing was erased.');
    const { erased, left = [] } = await this.request<{ erased: number; left?: string[] }>("DELETE", "/v1/scope", options);
    return { erased, left };
  }

  tend(options: T.Abortable & { dry_run?: boolean } = {}): Promise<T.Tended> {
    return this.request("POST", "/v1/tend", options);
  }

  stats(options: T.Abortable = {}): Promise<T.Stats> {
    return this.request("GET", "/v1/stats", options);
  }

  readonly wiki = {
    /** The ending of `name` tells the document's kind. `replace` says what becomes of one of the same name. */
    add: (name: string, content: string, options: T.Abortable & { replace?: boolean } = {}): Promise<T.Compiled> =>
      this.request("POST", "/v1/wiki/sources", { ...options, name, content }),
    search: (query: string, options: T.Abortable & { limit?: number } = {}): Promise<T.WikiHit[]> =>
      this.request("POST", "/v1/wiki/search", { ...options, query }),
  };

  /** The work log of coding agents. `session` is the one now running. */
  readonly work = {
    handoff: (options: T.WorkOptions & { session?: string; also?: readonly string[] } = {}): Promise<T.Context> =>
      this.request("POST", "/v1/work/handoff", options),
    aboutFile: (path: string, options: T.WorkOptions & { session?: string } = {}): Promise<T.Context> =>
      this.request("POST", "/v1/work/about-file", { ...options, path }),
    aboutCommand: (command: string, options: T.WorkOptions & { error?: string } = {}): Promise<T.Context> =>
      this.request("POST", "/v1/work/about-command", { ...options, command }),
  };

  /** The tools that this key may offer to a model. */
  tools(options: T.Abortable = {}): Promise<T.Tool[]> {
    return this.request("GET", "/v1/tools", options);
  }

  /** Runs a model's call. Its mistakes come back as a result for it to read. */
  callTool(name: string, args?: unknown, options: T.Abortable = {}): Promise<T.ToolResult> {
    return this.request("POST", "/v1/tools/call", { ...options, name, arguments: args });
  }

  /** Stores a text as one fact, or messages as a conversation, and returns the records of what was stored. */
  async add(content: string | readonly T.Message[], metadata?: T.Metadata): Promise<T.MemoryRecord[]> {
    if (typeof content === "string") return [await this.remember(content, { metadata })];
    if (!Array.isArray(content)) throw invalid("add takes a text or a list of messages.");
    const tagged = content.map((message) => ({ ...message, metadata: { ...metadata, ...message?.metadata } }));
    const { messages, facts } = await this.retain(tagged);
    return [...messages, ...facts];
  }

  /** Like `recall`, as plain records that carry their scores. */
  async search(query: string, options: T.RecallOptions = {}): Promise<(T.MemoryRecord & Omit<T.Hit, "record">)[]> {
    return (await this.recall(query, options)).map(({ record, ...hit }) => ({ ...record, ...hit }));
  }

  /** Like `records`, as an array: all of them, or the first `limit`. */
  async list({ limit = Infinity, ...options }: T.RecordsOptions & { limit?: number } = {}): Promise<T.MemoryRecord[]> {
    if (!(limit >= 0)) throw invalid(`limit must be 0 or more, not ${limit}.`);
    const found: T.MemoryRecord[] = [];
    if (limit === 0) return found;
    for await (const record of this.records(options)) if (found.push(record) >= limit) break;
    return found;
  }

  /** Like `eraseScope`, and returns only how many records went. */
  async clear(options: T.Abortable & { recursive?: boolean } = {}): Promise<number> {
    return (await this.eraseScope(options)).erased;
  }

  /** Any JSON route of /openapi.json. The fields go in the query of a GET or a DELETE, and otherwise in the body. */
  async request<Result>(
    method: "GET" | "POST" | "PATCH" | "DELETE",
    path: `/${string}`,
    { signal, ...fields }: T.Abortable & (object | Record<string, unknown>) = {},
  ): Promise<Result> {
    if (!path.startsWith("/")) throw invalid("A path begins with a slash, as in /v1/stats.");
    if ("scope" in fields) throw invalid('Choose a scope with scoped("ana"), and not among the options.');
    const inQuery = method === "GET" || method === "DELETE";
    const url = new URL(this.url + path);
    for (const [name, values] of Object.entries({ ...(inQuery && fields), scope: this.scope })) {
      for (const value of [values ?? []].flat() as unknown[]) {
        url.searchParams.append(name, asParameter(value));
      }
    }
    const headers = {
      ...(!inQuery && { "Content-Type": "application/json" }),
      ...(this.#key && { Authorization: `Bearer ${this.#key}` }),
      ...(this.project && { "X-Engrain-Project": encodeURIComponent(this.project) }),
    };
    const body = inQuery ? undefined : asJson(fields);
    const timeout = AbortSignal.timeout(this.#timeoutMs);
    const either = signal ? AbortSignal.any([signal, timeout]) : timeout;
    try {
      // A redirect would send memories to an address that nobody configured.
      const response = await fetch(url, { method, headers, body, signal: either, redirect: "manual" });
      const warning = response.headers.get("Engrain-Warning");
      if (warning) console.warn(`engrain: ${warning}`);
      return resultOf(response, await response.text(), this.url) as Result;
    } catch (cause) {
      signal?.throwIfAborted();
      if (cause instanceof EngrainError) throw cause;
      throw timeout.aborted
        ? new EngrainError("timeout", `${this.url} gave no reply in ${this.#timeoutMs} ms. Raise timeoutMs.`, { cause })
        : new EngrainError("unreachable", `Cannot reach ${this.url}. Is \`engrain serve\` running there?`, { cause });
    }
  }
}

function resultOf({ ok, status }: Response, text: string, url: string): unknown {
  let parsed: { error?: { code?: unknown; message?: unknown } } | undefined;
  try {
    parsed = JSON.parse(text);
    if (ok) return parsed;
  } catch {
    // Told below, like any other reply that is not ours.
  }
  const { code, message } = parsed?.error ?? {};
  if (typeof code === "string" && typeof message === "string") throw new EngrainError(code, message, { status });
  throw new EngrainError("bad_reply", `${url} answered ${status}, and not as Engrain does. Check the url.`, { status });
}

function asParameter(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  return typeof value === "object" && value !== null ? asJson(value) : String(value);
}

function asJson(fields: object): string {
  try {
    return JSON.stringify(fields);
  } catch (error) {
    throw invalid(`The request must hold only what JSON can: ${(error as Error).message}`);
  }
}

/** An address reads "", "." and ".." as folders, and a server reads a slash as one even when it is escaped. */
function segment(id: string): string {
  if (typeof id !== "string" || /^\.{0,2}$|\//.test(id) || !id.isWellFormed()) {
    throw invalid(`${JSON.stringify(id)} is not the id of a record.`);
  }
  return encodeURIComponent(id);
}

/** A missing user's id must not fall back to the default scope, nor two broken names meet in one. */
function checkedScope(scope: string): string {
  if (typeof scope === "string" && scope.trim() && scope.isWellFormed()) return scope;
  throw invalid(`A scope is a name such as "ana", not ${JSON.stringify(scope)}.`);
}

export function checkedTimeout(ms: number): number {
  if (Number.isInteger(ms) && ms > 0 && ms < 2 ** 31) return ms;
  throw invalid(`timeoutMs must be a whole number of milliseconds, above 0 and below 2 ** 31, not ${ms}.`);
}

export function invalid(message: string): EngrainError {
  return new EngrainError("invalid_input", message);
}
