import type { Clock } from "../../base/clock.js";
import type { Slots } from "./slots.js";

/** One turn's slot and time limit. Both are set aside while the turn waits for its owner, since waiting is not work. */
export class Lease {
  readonly #slots: Slots;
  readonly #clock: Clock;
  #limit: { leftMs: number; onTimeout(): void } | undefined;
  #stopTimer: (() => void) | undefined;
  #held = false;
  #ended = false;
  #waits: Promise<unknown> = Promise.resolve();

  constructor(slots: Slots, clock: Clock) {
    this.#slots = slots;
    this.#clock = clock;
  }

  async take(): Promise<void> {
    await this.#slots.acquire();
    this.#held = true;
    if (this.#ended) this.#setAside();
    else this.#startTimer();
  }

  limit(leftMs: number, onTimeout: () => void): void {
    this.#limit = { leftMs, onTimeout };
    this.#startTimer();
  }

  /** Waits go one at a time, so the owner is asked one thing at once for each turn. */
  whileWaiting<T>(wait: () => Promise<T>): Promise<T> {
    const result = this.#waits.then(async () => {
      this.#setAside();
      try {
        return await wait();
      } finally {
        if (!this.#ended) await this.take();
      }
    });
    this.#waits = result.catch(() => {});
    return result;
  }

  end(): void {
    this.#ended = true;
    this.#setAside();
  }

  #startTimer(): void {
    const limit = this.#limit;
    if (!limit) return;
    const started = this.#clock.now();
    const cancel = this.#clock.after(limit.leftMs, limit.onTimeout);
    this.#stopTimer = () => {
      cancel();
      limit.leftMs -= Math.max(this.#clock.now() - started, 0);
    };
  }

  #setAside(): void {
    this.#stopTimer?.();
    this.#stopTimer = undefined;
    if (this.#held) this.#slots.release();
    this.#held = false;
  }
}
