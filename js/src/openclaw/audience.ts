/**
 * Decides whose memory a turn may use. OpenClaw tells plugins no chat type, so this rests on the session key and on
 * the settings that route chats to keys (its docs/concepts/session.md). Whatever is not recognised gets no memory.
 */

import type { ChannelConfig, HookContext, HostConfig, Provenance } from "./host.ts";
import type { Settings } from "./settings.ts";

export interface Audience {
  scope: string;
  /** Whether this is the owner's own memory. */
  private: boolean;
  /** The folder whose imported sessions it reads, where the scope holds those of several. */
  project?: string;
}

export interface Withheld {
  reason: string;
}

const KEY = /^agent:([^:]+):(.+)$/;
const GROUP = /^(?:[^:]+:){1,2}(?:group|channel):./;
const DIRECT = /^(?:[^:]+:){0,2}(?:direct|dm):./;
const MAIN = /^main(?::thread:.+)?$/;
const WEB_THREAD = /^dashboard:[^:]+$/;
const INCOGNITO = /^[^:]+:incognito-/;

export function audienceOf(turn: HookContext, config: HostConfig, settings: Settings): Audience | Withheld {
  const [key, agent, chat] = KEY.exec(turn.sessionKey ?? "") ?? [];
  if (!key || !agent || !chat) return { reason: "the session does not say which chat it is" };
  if (INCOGNITO.test(chat)) return { reason: "the session is incognito" };
  // The reply to a timer, or to another session, may be delivered to any chat.
  if (turn.trigger !== "user" || !isFromPerson(turn.inputProvenance)) return { reason: "no person began this turn" };

  const owner = { scope: `${settings.scope}/${encodeURIComponent(agent)}`, private: true };
  const separate = { scope: `${owner.scope}/${encodeURIComponent(chat.replace(/:thread:.*/, ""))}`, private: false };
  if (GROUP.test(chat)) return separate;
  if (MAIN.test(chat)) return sharingOfMain(agent, config) ?? owner;
  if (settings.privateSessions.some((listed) => key === listed || key.startsWith(`${listed}:thread:`))) return owner;
  if (DIRECT.test(chat)) return separate;
  if (WEB_THREAD.test(chat) && turn.channel === "webchat") return owner;
  return { reason: "the session is of no known kind, and is not among privateSessions" };
}

export function isFromPerson(provenance: Provenance | undefined): boolean {
  return provenance === undefined || provenance.kind === "external_user";
}

/** All who share a session share its history, so then not even the owner's own turns are private. */
function sharingOfMain(
  agent: string,
  { session = {}, bindings = [], channels = {} }: HostConfig,
): Withheld | undefined {
  const bound = bindings.filter(({ agentId }) => !agentId || mayName(agentId, agent)).map((each) => each.session);
  const routes = [{ ...session, dmScope: session.dmScope ?? "main" }, ...bound];
  if (session.scope === "global" || routes.some((route) => (route?.groupScope ?? "per-group") !== "per-group")) {
    return { reason: "groups share the main session (see session.groupScope and session.scope)" };
  }
  if (routes.some((route) => route?.dmScope === "main") && Object.values(channels).some(isOpen)) {
    return { reason: 'anyone may write to the main session (see dmPolicy "open" and session.dmScope)' };
  }
  return undefined;
}

/** OpenClaw tidies an agent's id before it goes into a key, so one that needs tidying could be any agent's. */
function mayName(written: string, agent: string): boolean {
  return written === agent || !/^[a-z0-9][a-z0-9_-]{0,63}$/.test(written);
}

function isOpen(channel: ChannelConfig | undefined): boolean {
  if (!channel || channel.enabled === false) return false;
  return (channel.dmPolicy ?? channel.dm?.policy) === "open" || Object.values(channel.accounts ?? {}).some(isOpen);
}
