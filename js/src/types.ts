/** The server's JSON, under its own field names. Times are ISO text; /openapi.json has the rarer fields. */

export type Level = "message" | "episode" | "fact" | "theme" | "passage" | "page" | "step" | "link";
export type Status = "active" | "superseded" | "disputed" | "archived" | "quarantined";
export type Kind =
  | "fact"
  | "preference"
  | "goal"
  | "constraint"
  | "instruction"
  | "event"
  | "task"
  | "procedure"
  | "observation"
  | "belief"
  | "emotional";
export type MemoryFunction = "factual" | "experiential" | "working";
export type Form = "token" | "latent" | "parametric";
/** A label such as "joy", or its parts. */
export type Emotion = string | { label?: string; valence?: number; arousal?: number; dominance?: number };
export type Metadata = Record<string, unknown>;
export type When = Date | string;

export interface Message {
  role: string;
  /** Text, or content parts as OpenAI and Anthropic give them. */
  content: string | readonly object[] | null;
  id?: string;
  name?: string;
  session?: string;
  at?: When;
  metadata?: Metadata;
}

export interface MemoryRecord {
  id: string;
  scope: string;
  text: string;
  level: Level;
  kind: Kind;
  status: Status;
  at: string;
  recorded_at: string;
  occurred: [string, string] | null;
  valid_from: string;
  valid_to: string | null;
  superseded_by: string | null;
  sources: string[];
  role: string | null;
  name: string | null;
  session: string | null;
  ref: string | null;
  topic: string | null;
  entities: string[];
  importance: number;
  confidence: number;
  pinned: boolean;
  expires: string | null;
  uses: number;
  last_used: string | null;
  metadata: Metadata;
}

export interface Hit {
  record: MemoryRecord;
  score: number;
  why: Record<string, number>;
  outdated: boolean;
  refs: string[];
  /** With `explain`. Its marks count code points of the passage. */
  explanation: { passage: string; marks: [start: number, end: number][]; reasons: string[]; relevant: boolean } | null;
}

export interface WikiHit extends Hit {
  page: string | null;
  source: string | null;
  heading: string;
}

/** A block of lines for a prompt. Its text is empty when nothing is relevant. */
export interface Context {
  text: string;
  hits: Hit[];
  tokens: number;
  density: number;
}

export interface Profile {
  text: string;
  records: MemoryRecord[];
  tokens: number;
}

export interface Answer {
  text: string;
  known: boolean;
  sources: Hit[];
  problems: string[];
}

export interface Retained {
  added: number;
  skipped: number;
  messages: MemoryRecord[];
  facts: MemoryRecord[];
  /** Tool calls added to the work log. */
  steps: number;
  problems: string[];
}

export interface Tended {
  embedded: number;
  pending_vectors: number;
  episodes: number;
  themes: number;
  merged: MemoryRecord[];
  archived: MemoryRecord[];
  problems: string[];
}

export interface Stats {
  scope: string;
  records: number;
  statuses: Record<string, number>;
  levels: Record<string, number>;
  kinds: Record<string, number>;
  pending_vectors: number;
  unread_messages: number;
}

export interface Compiled {
  created: string[];
  updated: string[];
  removed: string[];
  sources: string[];
  unchanged: number;
  problems: string[];
  guesses: string[];
}

export interface Tool {
  name: string;
  title: string;
  description: string;
  /** The JSON Schema of its arguments. */
  parameters: { type: "object"; properties: Record<string, object>; required?: string[] };
  writes: boolean;
  destructive: boolean;
}

export interface ToolResult {
  text: string;
  is_error: boolean;
}

export interface Abortable {
  signal?: AbortSignal;
}

/** How much each signal counts in the order of the hits. */
export interface Weights {
  meaning?: number;
  recency?: number;
  importance?: number;
  mood?: number;
  belief?: number;
  keyword?: number;
  vector?: number;
}

export interface Filters {
  now?: When;
  as_of?: When;
  since?: When;
  until?: When;
  levels?: Level[];
  kinds?: Kind[];
  /** A filter on metadata, such as `{ app: "chat", stars: { $gte: 4 } }`. */
  where?: Metadata;
  session?: string | string[];
  /** Who said it: "user", "assistant" or "tool". */
  role?: string | string[];
  min_score?: number;
  min_importance?: number;
  /** Further scopes to read. A name that ends in a slash and a star takes in all beneath it. */
  also?: string[];
  deep?: boolean;
  /** Also what the graph reaches in that many steps. */
  related?: number;
  functions?: MemoryFunction[];
  forms?: Form[];
  /** Your own vector to search with. */
  vector?: number[];
  weights?: Weights;
  /** The mood to match, with `weights.mood`. */
  mood?: Emotion;
}

export interface RecallOptions extends Filters, Abortable {
  limit?: number;
  /** Gives each hit the passage that matched, and the reasons in words. */
  explain?: boolean;
}

export interface WorkOptions extends Abortable {
  max_tokens?: number;
}

export interface AskOptions extends Filters, Abortable {
  /** The conversation's messages, oldest first. They tell whom or what a follow-up means. */
  recent?: readonly Message[];
}

export interface ContextOptions extends AskOptions {
  max_tokens?: number;
  /** The ids of records that the model has. Like what is in `recent`, they are not given again. */
  given?: readonly string[];
  /** Whether the working buffer joins in. By default it does. */
  working?: boolean;
  /** Whether passages of the wiki join in. By default, when the prompt calls for them. */
  wiki?: "auto" | "always" | "never";
  /** What is returned does not count as used. */
  preview?: boolean;
}

export interface FactFields extends Abortable {
  kind?: Kind;
  topic?: string;
  at?: When;
  importance?: number;
  confidence?: number;
  expires?: When;
  pinned?: boolean;
  metadata?: Metadata;
  emotion?: Emotion;
}

export interface Changes extends FactFields {
  text?: string;
  /** The old wording was never true: the fact keeps its dates and conversation. */
  correction?: boolean;
}

export interface EraseOptions extends Abortable {
  /** Also erases the fact's other versions, and their words. */
  versions?: boolean;
}

export interface EraseMatchingOptions extends Abortable {
  session?: string | string[];
  /** A filter on metadata. With a session, both must hold. */
  where?: Metadata;
  /** Returns what would go, and changes nothing. */
  dry_run?: boolean;
}

export interface ErasedScope {
  /** How many records went. */
  erased: number;
  /** The scopes beneath it that still exist, as far as the key may see them. */
  left: string[];
}

export interface RememberOptions extends FactFields {
  /** Names, or names with their types. */
  entities?: string[] | Record<string, string>;
  triple?: [subject: string, predicate: string, value: string];
  /** It never fades. */
  lasting?: boolean;
  function?: MemoryFunction;
  form?: Form;
  /** Your own vector for it. */
  vector?: number[];
  /** For a belief, how hard it is to revise: 0 to 1. */
  resistance?: number;
  /** The ids of facts that it is evidence for, and against. */
  supports?: string[];
  contradicts?: string[];
}

export interface RecordsOptions extends Abortable {
  level?: Level | Level[];
  kind?: Kind | Kind[];
  /** By default, active and disputed. */
  status?: Status | Status[] | "all";
  /** A filter on metadata, as for `recall`. */
  where?: Metadata;
  topic?: string;
  session?: string;
  newest_first?: boolean;
}
