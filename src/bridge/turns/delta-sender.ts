import type { Delta } from "../../protocol/delivery.js";
import { hasCode, isRefusal } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";

/** In UTF-16 code units. JSON spends at most six bytes on one, so a piece always fits a request. */
const LARGEST_PIECE = 32 * 1024;

/** Passes a reply on as it is written. One request is under way at a time, and what comes meanwhile joins the next. */
export class DeltaSender {
  readonly #post: (delta: Delta) => Promise<void>;
  #text = "";
  #sent = 0;
  /** Counts fresh starts. The reader knows of those up to `#startsSent`. */
  #starts = 0;
  #startsSent = 0;
  #sending = false;
  #stopped = false;

  constructor(post: (delta: Delta) => Promise<void>) {
    this.#post = post;
  }

  add(text: string): void {
    // More than this will not be in the reply either.
    if (this.#text.length < LIMITS.payloadBytes) this.#text += text;
    this.#wake();
  }

  reset(): void {
    this.#text = "";
    this.#starts++;
    this.#wake();
  }

  stop(): void {
    this.#stopped = true;
  }

  #wake(): void {
    if (this.#sending) return;
    this.#sending = true;
    setImmediate(() => void this.#flush());
  }

  async #flush(): Promise<void> {
    try {
      while (!this.#stopped && (this.#startsSent < this.#starts || this.#sent < this.#text.length)) {
        const reset = this.#startsSent < this.#starts;
        const offset = reset ? 0 : this.#sent;
        const text = this.#text.slice(offset, offset + LARGEST_PIECE);
        const starts = this.#starts;
        await this.#post({ text, offset, reset: reset || undefined });
        this.#startsSent = starts;
        this.#sent = offset + text.length;
      }
    } catch (error) {
      // A lost piece goes again with the next one. The reply itself is durable, so nothing more is owed.
      if (isRefusal(error) || hasCode(error, "rate_limited")) this.stop();
    }
    this.#sending = false;
  }
}
