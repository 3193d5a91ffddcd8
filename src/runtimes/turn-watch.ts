import type { TurnResult } from "./adapter.js";
import { INTERRUPTED } from "./failure.js";

/** How long a runtime gets to confirm an interrupt before its process is killed. */
const INTERRUPT_GRACE_MS = 3000;

interface Brakes {
  interrupt(): void;
  kill(): void;
}

/** The end of one running turn: the runtime's own, or ours when the turn is aborted or must not go on. */
export class TurnWatch {
  readonly result: Promise<TurnResult>;
  readonly #brakes: Brakes;
  #resolve: (result: TurnResult) => void = () => {};
  #verdict: TurnResult | undefined;
  #grace: NodeJS.Timeout | undefined;

  constructor(signal: AbortSignal, brakes: Brakes) {
    this.#brakes = brakes;
    const onAbort = (): void => this.stop(INTERRUPTED);
    signal.addEventListener("abort", onAbort, { once: true });
    this.result = new Promise<TurnResult>((resolve) => {
      this.#resolve = resolve;
    }).finally(() => {
      signal.removeEventListener("abort", onAbort);
      clearTimeout(this.#grace);
    });
  }

  /** Once true, nothing more that the runtime says may be passed on, and no tool may run. */
  get over(): boolean {
    return this.#verdict !== undefined;
  }

  /** Interrupts the runtime. The turn ends as `verdict` once the runtime has stopped. */
  stop(verdict: TurnResult): void {
    if (this.over) return;
    this.#verdict = verdict;
    this.#grace = setTimeout(this.#brakes.kill, INTERRUPT_GRACE_MS);
    this.#brakes.interrupt();
  }

  /** The runtime has stopped. `outcome` is not consulted when we stopped it. */
  end(outcome: () => TurnResult, tokens?: number): void {
    this.#verdict ??= outcome();
    this.#resolve(tokens === undefined ? this.#verdict : { ...this.#verdict, tokens });
  }
}
