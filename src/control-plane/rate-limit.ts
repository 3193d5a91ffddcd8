import { type Clock, MINUTE } from "../base/clock.js";
import { CcdError, hasCode } from "../protocol/errors.js";

/** Counts by key within the current minute. All counts are dropped together, which bounds their memory. */
export class RateLimit {
  readonly #clock: Clock;
  readonly #perMinute: number;
  readonly #what: string;
  readonly #counts = new Map<string, number>();
  #resetsAt = 0;

  constructor(clock: Clock, perMinute: number, what: string) {
    this.#clock = clock;
    this.#perMinute = perMinute;
    this.#what = what;
  }

  /** Counts one, or refuses it. */
  spend(key: string): void {
    this.#counts.set(key, this.#requireRoom(key) + 1);
  }

  /** Runs a look-up by code, counting it if the code is wrong. Past the limit even a right code is refused. */
  async guess<T>(key: string, lookUp: () => Promise<T>): Promise<T> {
    this.#requireRoom(key);
    try {
      return await lookUp();
    } catch (error) {
      if (hasCode(error, "invalid_code")) this.spend(key);
      throw error;
    }
  }

  #requireRoom(key: string): number {
    const now = this.#clock.now();
    if (now >= this.#resetsAt) {
      this.#counts.clear();
      this.#resetsAt = now + MINUTE;
    }
    const count = this.#counts.get(key) ?? 0;
    if (count < this.#perMinute) return count;
    throw new CcdError("rate_limited", `At most ${this.#perMinute} ${this.#what} are allowed in a minute.`, {
      next: "Wait a minute, then try again.",
      retryAfterMs: this.#resetsAt - now,
    });
  }
}

export function addressOf({ env }: { env: { incoming: { socket: { remoteAddress?: string } } } }): string {
  return env.incoming.socket.remoteAddress ?? "";
}
