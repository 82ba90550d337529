/** The work log for pi and OpenClaw: what of a tool call is stored, and what is recalled for one. */

import type { Engrain } from "./client.ts";
import { type HostMessage, textOf } from "./transcript.ts";
import type { Context, Message } from "./types.ts";

export interface ToolCall {
  id: string;
  name: string;
  arguments?: Record<string, unknown>;
}

export interface ToolOutcome {
  content?: unknown;
  details?: unknown;
  isError?: boolean;
}

const OUTPUT_ENDS = 8_000;
const LONGEST_COMMAND = 20_000;
const MOST_FILES = 5;
const FILE_TOOL = /^(?:read|edit|write|apply_patch)$/;
const PATCH_HEADING = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/** Returns the tool calls in a message. */
export function callsOf({ role, content }: HostMessage): ToolCall[] {
  return role === "assistant" && Array.isArray(content) ? content.filter((part) => part?.type === "toolCall") : [];
}

/** Returns the message's finished calls as `retain` takes them: with commands' output, but with no file's text. */
export function worked(message: HostMessage, later: readonly HostMessage[], session: string | undefined): Message[] {
  const content = callsOf(message).flatMap((call) => {
    const result = later.find(({ toolCallId }) => toolCallId === call.id);
    const [command, paths, { workdir, plan }] = [commandOf(call), filesOf(call), call.arguments ?? {}];
    if (!result || !(command || (paths.length && call.name !== "read") || Array.isArray(plan))) return [];
    const { exitCode, status } = detailsOf(result);
    const ending = { content: command && outputOf(result), isError: result.isError, details: { exitCode, status } };
    return [
      { type: "toolCall", id: call.id, name: call.name, arguments: { command, paths, workdir, plan } },
      { type: "tool_result", toolCallId: call.id, ...ending },
    ];
  });
  const ended = later.find(({ toolCallId }) => toolCallId && toolCallId === callsOf(message)[0]?.id)?.timestamp;
  const at = ended ? new Date(ended) : undefined;
  return content.length ? [{ role: "assistant", content, session, at }] : [];
}

/** What one conversation has been told of the work log. Make a new one after a compaction. */
export class WorkRecall {
  readonly #session: string | undefined;
  readonly #files = new Set<string>();
  readonly #told = new Set<string>();

  constructor(session: string | undefined) {
    this.#session = session;
  }

  /** Returns the handoff, or "" where only talk would be handed over. `profile` is the text that goes with it. */
  async handoff(client: Engrain, profile: string, signal?: AbortSignal): Promise<string> {
    const { text, hits } = await client.work.handoff({ session: this.#session, signal });
    if (!hits.some(({ record }) => record.level === "step")) return "";
    const repeats = (line: string) => /^\S+ rule: /.test(line) && profile.includes(line.replace(/^\S+ rule/, ""));
    return text.replace(/^.*\n/gm, (line) => (repeats(line.trimEnd()) ? "" : line));
  }

  /** Returns what is known about the call's files, each once, or what fixed its command's failure before. */
  async about(client: Engrain, call: ToolCall, result: ToolOutcome, signal?: AbortSignal): Promise<string> {
    const files = filesOf(call).filter((path) => !this.#files.has(path));
    const asked: Promise<Context>[] = files.slice(0, MOST_FILES).map((path) => {
      this.#files.add(path);
      return client.work.aboutFile(path, { session: this.#session, signal });
    });
    const [command, error] = [commandOf(call), outputOf(result)];
    if (command && error && (result.isError || detailsOf(result).exitCode)) {
      asked.push(client.work.aboutCommand(command, { error, signal }));
    }
    const texts = (await Promise.all(asked)).map(({ text }) => text).filter((text) => text && !this.#told.has(text));
    for (const text of texts) this.#told.add(text);
    return texts.join("\n\n");
  }
}

function commandOf({ arguments: { command } = {} }: ToolCall): string {
  return typeof command === "string" ? command.slice(0, LONGEST_COMMAND).trim() : "";
}

function filesOf({ name, arguments: { path, file_path, input } = {} }: ToolCall): string[] {
  const patched = typeof input === "string" ? [...input.matchAll(PATCH_HEADING)].map(([, file]) => file) : [];
  const named = FILE_TOOL.test(name) ? [path ?? file_path, ...patched] : [];
  return [...new Set(named.filter((each): each is string => typeof each === "string" && !!each.trim()))];
}

function outputOf({ content }: ToolOutcome): string {
  const text = textOf({ content }).split("<recalled_memory>")[0]!.trimEnd();
  if (text.length <= 2 * OUTPUT_ENDS) return text;
  // Whole lines, since the server would not know a part of a secret for one.
  const [start, end] = [text.slice(0, OUTPUT_ENDS), text.slice(-OUTPUT_ENDS)];
  return start.slice(0, start.lastIndexOf("\n") + 1) + (end.includes("\n") ? end.slice(end.indexOf("\n") + 1) : "");
}

function detailsOf({ details }: ToolOutcome): { exitCode?: unknown; status?: unknown } {
  return typeof details === "object" && details ? details : {};
}
