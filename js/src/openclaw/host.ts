/** The part of OpenClaw's plugin API that is used here. Its own types come only with the whole program. */

import type { HostMessage } from "../transcript.ts";
import type { ToolOutcome } from "../work.ts";

export interface HostConfig {
  session?: SessionConfig;
  bindings?: { agentId?: string; session?: SessionConfig }[];
  channels?: Record<string, ChannelConfig | undefined>;
}

interface SessionConfig {
  scope?: string;
  dmScope?: string;
  groupScope?: string;
}

export interface ChannelConfig {
  enabled?: boolean;
  dmPolicy?: string;
  dm?: { policy?: string };
  accounts?: Record<string, ChannelConfig | undefined>;
}

export interface Provenance {
  kind?: string;
}

export interface HookContext {
  runId?: string;
  sessionKey?: string;
  sessionId?: string;
  workspaceDir?: string;
  channel?: string;
  trigger?: string;
  inputProvenance?: Provenance;
}

export interface ToolContext {
  sessionKey?: string;
  workspaceDir?: string;
}

export interface TranscriptMessage extends HostMessage {
  provenance?: Provenance;
  __openclaw?: { senderName?: string };
}

export interface HostTool {
  name: string;
  label: string;
  description: string;
  parameters: object;
  execute(
    callId: string,
    args: Record<string, unknown>,
    signal?: AbortSignal,
  ): Promise<{ content: { type: "text"; text: string }[]; details: object }>;
}

export interface Hooks {
  before_prompt_build(
    event: { prompt: string; currentUserMessage?: string; messages?: TranscriptMessage[] },
    context: HookContext,
  ): Promise<{ prependContext?: string; appendSystemContext?: string } | undefined>;
  agent_end(event: { messages: TranscriptMessage[] }, context: HookContext): Promise<void>;
  after_compaction(event: object, context: HookContext): void;
}

type ToolResult = ToolOutcome & { content: object[] };

/** Sees a tool's result before the model does, and may replace it. */
export type ResultMiddleware = (
  event: { toolCallId: string; toolName: string; args: Record<string, unknown>; isError?: boolean; result: ToolResult },
  context: HookContext,
) => Promise<{ result: ToolResult } | undefined>;

export interface PluginApi {
  pluginConfig?: object;
  runtime: { config: { current(): HostConfig } };
  logger: { warn(message: string): void };
  on<Name extends keyof Hooks>(name: Name, handler: Hooks[Name]): void;
  registerTool(factory: (context: ToolContext) => HostTool[], options: { names: string[] }): void;
  registerAgentToolResultMiddleware(handler: ResultMiddleware, options: { runtimes: string[] }): void;
  registerService(service: { id: string; start(): Promise<void>; stop(): Promise<void> }): void;
  registerMemoryCapability(capability: { promptBuilder(given: { availableTools: Set<string> }): string[] }): void;
}
