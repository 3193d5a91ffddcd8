import type { EventData } from "../../protocol/events.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Spool } from "../spool/tables.js";
import { TOPIC } from "../spool/topics.js";
import { findAsk, isOpen, retract, updateAsk } from "./store.js";

export interface LiveAsk {
  /** The reply so far. */
  draft: string;
  /** Counts the times that the draft started again. */
  starts: number;
  waitingFor?: string;
}

/** What passing events say of open asks. It lives in memory, and goes when its ask ends. */
export class LiveAsks {
  readonly #spool: Spool;
  readonly #asks = new Map<string, LiveAsk>();

  constructor(spool: Spool) {
    this.#spool = spool;
    spool.notifier.subscribe(TOPIC.askEnded, (id) => this.#asks.delete(id));
  }

  get(id: string): LiveAsk | undefined {
    return this.#asks.get(id);
  }

  addDelta({ text, offset, reset, ...ids }: EventData<"message.delta">): Promise<void> {
    return this.#change(ids, (live) => {
      live.waitingFor = "runtime";
      if (reset) {
        live.draft = "";
        live.starts++;
      }
      // After a gap the draft stays as it is, and the reply completes it. A piece may also come twice.
      if (offset > live.draft.length || live.draft.length > LIMITS.payloadBytes) return;
      live.draft += text.slice(live.draft.length - offset);
    });
  }

  setProgress({ turn, ...ids }: EventData<"message.progress">): Promise<void> {
    return this.#change(ids, (live) => {
      // Deltas can overtake the acknowledgements that went before them.
      if (live.waitingFor !== "runtime")
        live.waitingFor = turn.state === "waiting" ? (turn.reason ?? "delivery") : "runtime";
    });
  }

  async #change(ids: { messageId: string; clientMessageId: string }, change: (live: LiveAsk) => void): Promise<void> {
    const id = ids.clientMessageId;
    const live = this.#asks.get(id) ?? (await this.#admit(id, ids.messageId));
    if (!live) return;
    change(live);
    this.#spool.notifier.publish(TOPIC.askChanged(id));
  }

  async #admit(id: string, messageId: string): Promise<LiveAsk | undefined> {
    const ask = await findAsk(this.#spool.read, id);
    if (ask?.state === "cancelled" && ask.message_id === null) {
      // It went out although its receipt was lost, and only now can the server be told which message is off.
      await this.#spool.write(async (tx) => {
        await updateAsk(tx, id, { message_id: messageId });
        await retract(tx, { grant_id: ask.grant_id ?? messageId, message_id: messageId });
      });
    }
    if (!ask || !isOpen(ask)) return undefined;
    const live = { draft: "", starts: 0 };
    this.#asks.set(id, live);
    return live;
  }
}
