/** The server's tools under OpenClaw's names, and the two that its stock instructions call. */

import { readFile, realpath } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import type { Engrain } from "../client.ts";
import type { Tool } from "../types.ts";
import type { Audience } from "./audience.ts";
import type { Engine } from "./engine.ts";
import type { HostTool, ToolContext } from "./host.ts";

/** OpenClaw wants the names before the server runs, here and in openclaw.plugin.json. */
export const TOOL_NAMES = [
  "memory_search",
  "memory_get",
  "memory_remember",
  "memory_forget",
  "memory_reflect",
  "memory_status",
  "memory_graph_lookup",
  "memory_wiki_search",
  "memory_wiki_ingest",
  "memory_work_log",
];

const NOTE = /^(?:MEMORY|USER|memory\/.+)\.md$/;
const LINES = 200;
const LONGEST = 20_000;

type Args = Record<string, unknown>;
type Call = { client: Engrain; audience: Audience; workspace?: string; signal?: AbortSignal };
type Offer = Omit<HostTool, "execute"> & { run(args: Args, call: Call): Promise<string> };

export function toolsFor(engine: Engine, { sessionKey = "", workspaceDir }: ToolContext): HostTool[] {
  const offers = [...engine.tools.map((tool) => (tool.name === "recall" ? search(tool) : served(tool))), GET];
  return offers
    .filter(({ name }) => TOOL_NAMES.includes(name))
    .map(({ run, ...described }) => ({
      ...described,
      async execute(_callId, args, signal) {
        const audience = engine.turns.get(sessionKey)?.audience ?? {
          reason: "the plugin saw no prompt for this turn (it needs hooks.allowConversationAccess)",
        };
        if ("reason" in audience) throw new Error(`Memory is withheld here: ${audience.reason}.`);
        const client = await engine.clientFor(audience);
        const text = await run(args ?? {}, { client, audience, workspace: workspaceDir, signal });
        return { content: [{ type: "text", text }], details: {} };
      },
    }));
}

function served({ name, title, description, parameters }: Tool): Offer {
  return { name: `memory_${name}`, label: title, description, parameters, run: (args, call) => ran(name, args, call) };
}

/** `recall`, with the arguments of the stock tool. Its `minScore` is on another scale, so it is passed over. */
function search(recall: Tool): Offer {
  const { limit, ...properties } = recall.parameters.properties;
  const corpus = { type: "string", description: 'With "wiki", the documents instead; with "all", both.' };
  return {
    ...served(recall),
    name: "memory_search",
    parameters: { type: "object", properties: { ...properties, maxResults: limit, corpus }, required: ["query"] },
    async run({ query, as_of, maxResults: limit, corpus }, call) {
      const found = await Promise.all([
        corpus !== "wiki" && ran("recall", { query, limit, as_of }, call),
        (corpus === "wiki" || corpus === "all") && ran("wiki_search", { query, limit }, call),
      ]);
      return found.filter(Boolean).join("\n\n");
    },
  };
}

const GET: Offer = {
  name: "memory_get",
  label: "Read a memory",
  description: "Read in full a memory that memory_search found, or a note: MEMORY.md, USER.md or memory/*.md.",
  parameters: {
    type: "object",
    properties: {
      path: { type: "string", description: "An id from memory_search, or the note's path in the workspace." },
      from: { type: "integer", minimum: 1, description: "The first line to read." },
      lines: { type: "integer", minimum: 1, description: `How many lines. The default is ${LINES}.` },
    },
    required: ["path"],
  },
  async run({ path, from, lines }, call) {
    const name = String(path).trim().replace(/^\.\//, "");
    const all = (await (/[./]/.test(name) ? noteText(name, call) : recordText(name, call))).split(/\r?\n/);
    const start = Math.max(Number(from) || 1, 1) - 1;
    const end = start + Math.max(Number(lines) || LINES, 1);
    const text = all.slice(start, end).join("\n");
    const truncated = end < all.length || text.length > LONGEST;
    return JSON.stringify({ path: name, text: text.slice(0, LONGEST), from: start + 1, truncated });
  },
};

async function ran(name: string, args: Args, { client, signal }: Call): Promise<string> {
  const { text, is_error } = await client.callTool(name, args, { signal });
  if (is_error) throw new Error(text);
  return text;
}

async function recordText(id: string, { client, signal }: Call): Promise<string> {
  const record = await client.get(id.replace(/^id=/, ""), { signal });
  if (!record || record.status === "archived" || record.status === "quarantined") {
    throw new Error("No memory has that id. memory_search gives ids.");
  }
  return record.text;
}

async function noteText(path: string, { audience, workspace }: Call): Promise<string> {
  if (!audience.private || !workspace) throw new Error("The workspace's notes are read only in the owner's chats.");
  const real = await realpath(join(workspace, path)).catch(() => undefined);
  if (!real || !NOTE.test(relative(await realpath(workspace), real).replaceAll(sep, "/"))) {
    throw new Error("There is no such note. Notes are MEMORY.md, USER.md and memory/*.md in the workspace.");
  }
  return (await readFile(real, "utf8")).replace(/^\uFEFF/, "");
}
