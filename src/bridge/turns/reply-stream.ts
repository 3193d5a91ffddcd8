import { StreamRedactor } from "../../access/index.js";
import { NEEDS_OWNER_MARKER } from "../../runtimes/adapter.js";
import type { DeltaSender } from "./delta-sender.js";

/** The question, when a runtime's answer is really one for its owner. */
export function questionForOwner(answer: string): string | undefined {
  const text = answer.trim();
  return text.startsWith(NEEDS_OWNER_MARKER) ? text.slice(NEEDS_OWNER_MARKER.length).trim() : undefined;
}

/** Lets out of a reply in the making only what the asker may see: no secret, and no question for the owner. */
export class ReplyStream {
  readonly #sender: DeltaSender;
  readonly #redactor = new StreamRedactor();
  /** Held for as long as it may be the start of a question for the owner. */
  #opening: string | undefined = "";

  constructor(sender: DeltaSender) {
    this.#sender = sender;
  }

  add(delta: string): void {
    const text = (this.#opening ?? "") + delta;
    if (this.#opening !== undefined) {
      const start = text.trimStart().slice(0, NEEDS_OWNER_MARKER.length);
      this.#opening = NEEDS_OWNER_MARKER.startsWith(start) ? text : undefined;
      if (this.#opening !== undefined) return;
    }
    const safe = this.#redactor.push(text);
    if (safe !== "") this.#sender.add(safe);
  }

  reset(): void {
    this.#opening = "";
    this.#redactor.reset();
    this.#sender.reset();
  }
}
