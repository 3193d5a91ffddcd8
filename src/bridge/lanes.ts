import { persist, type Supervision } from "../base/backoff.js";

/**
 * Works through queues that live in the spool: in order within a lane, and side by side across lanes.
 * A lane exists only while it has work.
 */
export class Lanes {
  readonly #step: (lane: string) => Promise<boolean>;
  readonly #supervision: Supervision;
  readonly #running = new Map<string, Promise<void>>();
  readonly #woken = new Set<string>();

  /** `step` does a lane's next piece of work, and says whether there was any. One that throws is retried. */
  constructor(step: (lane: string) => Promise<boolean>, supervision: Supervision) {
    this.#step = step;
    this.#supervision = supervision;
  }

  readonly wake = (lane: string): void => {
    this.#woken.add(lane);
    if (!this.#running.has(lane)) this.#running.set(lane, this.#drain(lane));
  };

  /** Resolves when no lane has work left. */
  async idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running.values());
  }

  async #drain(lane: string): Promise<void> {
    let worked: boolean | undefined;
    do {
      this.#woken.delete(lane);
      worked = await persist(() => this.#step(lane), this.#supervision);
    } while (worked || this.#woken.has(lane));
    this.#running.delete(lane);
  }
}
