/** Runs `engrain serve` as a child process, on a free loopback port. */

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { Engrain } from "../client.ts";
import type { Settings } from "./settings.ts";

// Longer than the server gives to the requests under way.
const STOP_MS = 25_000;

export interface Server {
  /** Settles once the server answers, or has failed to start. */
  client: Promise<Engrain>;
  ended: Promise<void>;
  stop(): Promise<void>;
}

export function startServer(
  settings: Pick<Settings, "command" | "db" | "embedder" | "llm">,
  log: (line: string) => void,
): Server {
  const { command, db, embedder, llm } = settings;
  const options = Object.entries({ db, embedder, llm }).flatMap(([name, value]) =>
    value ? [`--${name}=${value}`] : [],
  );
  // With a token of its own, the plugin keeps working when the owner makes keys for others.
  const key = randomBytes(32).toString("hex");
  const child = spawn(command.replace(/^~(?=[\\/])/, homedir), ["serve", "--port=0", "--json", ...options], {
    env: { ...process.env, ENGRAIN_ADMIN_TOKEN: key },
    stdio: ["ignore", "pipe", "pipe"],
    windowsHide: true,
  });
  const terminate = () => void child.kill();
  process.once("exit", terminate);
  const ended = new Promise<void>((resolve) => child.once("close", () => resolve()));
  void ended.then(() => process.off("exit", terminate));
  createInterface(child.stderr).on("line", log);

  const client = new Promise<Engrain>((resolve, reject) => {
    let printed = "";
    child.stdout.on("data", (chunk) => {
      const url = /"url":\s*"(http:[^"]+)"/.exec((printed += chunk))?.[1];
      if (url) resolve(new Engrain({ url, key }));
    });
    child.on("error", (cause) => {
      const cure = `In a clone of Engrain run pip install '.[server]', and set "command" to the full path of engrain.`;
      reject(new Error(`Cannot run ${command} (${cause.message}). ${cure}`, { cause }));
    });
    child.once("close", (code, signal) => {
      reject(new Error(`${command} serve ended (${signal ?? code}) before it was ready. ${printed}`.trim()));
    });
  });

  async function stop(): Promise<void> {
    terminate();
    const timer = setTimeout(() => child.kill("SIGKILL"), STOP_MS);
    await ended;
    clearTimeout(timer);
  }

  return { client, ended, stop };
}
