/** Reads pi's messages, which are OpenClaw's too. */

import { createHash } from "node:crypto";
import type { Message } from "./types.ts";

export interface HostMessage {
  role?: string;
  content?: unknown;
  timestamp?: number;
  stopReason?: string;
  /** These three are a tool result's. */
  toolCallId?: string;
  isError?: boolean;
  details?: unknown;
}

export function textOf({ content }: HostMessage): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((part) => (part?.type === "text" ? [part.text] : [])).join("\n\n");
}

/** The same for a message and its copies. The time alone would confuse two messages of one millisecond. */
export function idOf(message: HostMessage): string {
  const identity = JSON.stringify([message.role, message.timestamp, textOf(message)]);
  return createHash("sha256").update(identity).digest("hex").slice(0, 24);
}

/** What a person or the model said, if anything. Thinking, tool calls and broken-off replies are not speech. */
export function spoken(message: HostMessage, session: string | undefined): Message[] {
  const { role, timestamp, stopReason } = message;
  const content = textOf(message);
  if (role !== "user" && role !== "assistant") return [];
  if (!content.trim() || stopReason === "error" || stopReason === "aborted") return [];
  return [{ role, content, session, id: idOf(message), at: timestamp ? new Date(timestamp) : undefined }];
}

const RECENT_MESSAGES = 40;
const RECENT_CHARACTERS = 5000;

/** The latest of what was said, as `context` takes it: short enough for any server's limit on a request. */
export function recentOf(history: readonly HostMessage[]): Message[] {
  return history
    .map((message) => ({ role: message.role ?? "", content: textOf(message).slice(0, RECENT_CHARACTERS) }))
    .filter(({ role, content }) => content && (role === "user" || role === "assistant"))
    .slice(-RECENT_MESSAGES);
}
