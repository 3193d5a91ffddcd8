import type { Clock } from "./clock.js";

/** Lets one loop sleep until there is work. A wake that comes while the loop is busy is kept for its next wait. */
export class Waker {
  readonly #clock: Clock;
  #woken = false;
  #release: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  readonly wake = (): void => {
    this.#woken = true;
    this.#release?.();
  };

  /** Resolves on a wake, on abort, or after `timeoutMs`. True means that it was woken. */
  async wait(signal: AbortSignal, timeoutMs?: number): Promise<boolean> {
    if (!this.#woken && !signal.aborted) {
      await new Promise<void>((resolve) => {
        const release = (): void => {
          cancelTimer?.();
          signal.removeEventListener("abort", release);
          this.#release = undefined;
          resolve();
        };
        const cancelTimer = timeoutMs === undefined ? undefined : this.#clock.after(timeoutMs, release);
        signal.addEventListener("abort", release);
        this.#release = release;
      });
    }
    const woken = this.#woken;
    this.#woken = false;
    return woken;
  }
}

/** Resolves after `ms`, or early on abort. */
export async function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  await new Waker(clock).wait(signal, ms);
}

/** Stops waiting after `ms`, resolving to undefined. The work itself goes on. */
export function within<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(ms, () => resolve(undefined));
    work.finally(cancel).then(resolve, reject);
  });
}
