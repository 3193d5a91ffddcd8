import { SECOND } from "../../base/clock.js";
import { inertLine } from "../../base/terminal-text.js";
import { messageOf } from "../../protocol/errors.js";
import type { BridgeContext } from "../context.js";
import { TOPIC } from "../spool/topics.js";
import { findAsk } from "./store.js";

/** A front end stores an ask and then watches it, and a quick ending can fall between the two. */
const TIME_TO_ATTEND = 2 * SECOND;

/** Tells the owner of an ask that ends while nobody waits for it. */
export class UnattendedAsks {
  readonly #context: BridgeContext;
  readonly #watchers = new Map<string, number>();
  readonly #cancelNotice = new Map<string, () => void>();

  constructor(context: BridgeContext) {
    this.#context = context;
    context.spool.notifier.subscribe(TOPIC.askEnded, (id) => this.#ended(id));
    context.signal.addEventListener("abort", () => {
      for (const cancel of this.#cancelNotice.values()) cancel();
    });
  }

  /** Somebody waits for this ask until the returned function is called. */
  attend(id: string): () => void {
    this.#cancelNotice.get(id)?.();
    this.#cancelNotice.delete(id);
    this.#watchers.set(id, (this.#watchers.get(id) ?? 0) + 1);
    return () => {
      const others = (this.#watchers.get(id) ?? 1) - 1;
      if (others > 0) this.#watchers.set(id, others);
      else this.#watchers.delete(id);
    };
  }

  #ended(id: string): void {
    const { clock, log, signal } = this.#context;
    if (this.#watchers.has(id) || signal.aborted) return;
    const cancel = clock.after(TIME_TO_ATTEND, () => {
      this.#cancelNotice.delete(id);
      this.#announce(id).catch((error: unknown) => log.warn(`An answer could not be announced: ${messageOf(error)}`));
    });
    this.#cancelNotice.set(id, cancel);
  }

  /** A notification looks like the system's own word, so it holds none of the peer's. */
  async #announce(id: string): Promise<void> {
    const { spool, tellOwner } = this.#context;
    const ask = await findAsk(spool.read, id);
    if (!ask || ask.state === "cancelled" || ask.collected_at !== null) return;
    const title = ask.state === "completed" ? "A teammate's agent has answered" : "An ask ended without an answer";
    tellOwner(title, `\`ccd history\` shows it as ${inertLine(id)}.`);
  }
}
