export { Engrain, EngrainError, type EngrainOptions } from "./client.ts";
export type * from "./types.ts";
