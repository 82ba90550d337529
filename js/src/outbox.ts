/** Stores messages in the background, in order, and keeps them through an outage. */

import { EngrainError } from "./client.ts";
import type { Message } from "./types.ts";

const MOST_WAITING = 1_000;
const BATCH = 50;

export class Outbox {
  readonly #retain: (messages: Message[]) => Promise<unknown>;
  readonly #report: (error: unknown) => void;
  readonly #waiting: Message[] = [];
  #sending: Promise<void> | undefined;

  constructor(retain: (messages: Message[]) => Promise<unknown>, report: (error: unknown) => void) {
    this.#retain = retain;
    this.#report = report;
  }

  get empty(): boolean {
    return this.#waiting.length === 0;
  }

  add(messages: Message[]): void {
    const room = MOST_WAITING - this.#waiting.length;
    this.#waiting.push(...messages.slice(0, room));
    if (messages.length > room) {
      this.#report(new Error(`${MOST_WAITING} messages wait for the server, so later ones are not stored.`));
    }
  }

  /** Never rejects: what could not be sent stays for the next time. */
  send(): Promise<void> {
    if (this.empty) return Promise.resolve();
    return (this.#sending ??= this.#drain().finally(() => (this.#sending = undefined)));
  }

  /** The end of the sending that is under way, if any. */
  sent(): Promise<void> {
    return this.#sending ?? Promise.resolve();
  }

  async #drain(): Promise<void> {
    let size = BATCH;
    while (!this.empty) {
      const batch = this.#waiting.slice(0, size);
      try {
        await this.#retain(batch);
      } catch (error) {
        const refused = error instanceof EngrainError && (error.code === "invalid_input" || error.status === 413);
        if (refused && batch.length > 1) {
          // One bad message refuses its whole batch, so the others go singly.
          size = 1;
          continue;
        }
        this.#report(error);
        if (!refused) return;
      }
      this.#waiting.splice(0, batch.length);
    }
  }
}
