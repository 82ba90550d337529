/** Finds what was said in a turn, among what OpenClaw adds to it. */

import { spoken, textOf } from "../transcript.ts";
import type { Message } from "../types.ts";
import { worked } from "../work.ts";
import { isFromPerson } from "./audience.ts";
import type { TranscriptMessage } from "./host.ts";

const MARK = "⟦openclaw:ctx⟧";
const TRAILING_CONTEXT = new RegExp(`^Context: ${MARK}$[^]*`, "m");
// A marked heading, and then fenced JSON or lines up to a blank one.
const CONTEXT_BLOCK = new RegExp(`^.*${MARK}[ \\t]*\\n(?:\`\`\`json\\n[^]*?\\n\`\`\`$|(?:.+\\n?)*)`, "gm");
const TIME_STAMP = /^\[[A-Za-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]]*\] */;
const SILENCE = /^(?:NO_REPLY|HEARTBEAT_OK)$/;
const REPLY_TAG = /\[\[\s*reply_to[^\]\n]{0,200}\]\]/g;

/** A prompt without the time, the sender's details and the quoted history. */
export function typedText(prompt: string): string {
  const bare = prompt.includes(MARK) ? prompt.replace(TRAILING_CONTEXT, "").replace(CONTEXT_BLOCK, "") : prompt;
  return bare.trim().replace(TIME_STAMP, "");
}

/** The hook is given the whole history. Its earlier turns may have been withheld, or may predate the plugin. */
export function latestTurn(history: TranscriptMessage[], session: string | undefined, work = true): Message[] {
  const lastSaid = history.findLastIndex(({ role }) => role === "user");
  if (lastSaid < 0) return [];
  const isClosing = ({ role, stopReason }: TranscriptMessage) => role === "assistant" && stopReason !== "toolUse";
  const start = history.slice(0, lastSaid).findLastIndex(isClosing) + 1;
  return history
    .slice(start)
    .flatMap((message, at, turn) => [...said(message), ...(work ? worked(message, turn.slice(at), session) : [])]);

  function said(message: TranscriptMessage): Message[] {
    const text = textOf(message);
    const content = message.role === "user" ? typedText(text) : text.replace(REPLY_TAG, "").trim();
    if (!isFromPerson(message.provenance) || SILENCE.test(content)) return [];
    return spoken({ ...message, content }, session).map((each) => ({ ...each, name: message.__openclaw?.senderName }));
  }
}
