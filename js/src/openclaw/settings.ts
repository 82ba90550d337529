/** The plugin's settings. OpenClaw checks them against the schema in openclaw.plugin.json. */

export interface Settings {
  url?: string;
  key?: string;
  command: string;
  db?: string;
  embedder?: string;
  llm?: string;
  scope: string;
  privateSessions: string[];
  recall: boolean;
  profile: boolean;
  retain: boolean;
  work: boolean;
  project?: string | false;
  maxTokens: number;
  timeoutMs: number;
}

export const DEFAULTS: Settings = {
  command: "engrain",
  scope: "openclaw",
  privateSessions: [],
  recall: true,
  profile: true,
  retain: true,
  work: true,
  maxTokens: 1_000,
  timeoutMs: 3_000,
};
