import { setMaxListeners } from "node:events";
import { inertLine } from "../../base/terminal-text.js";
import { messageOf } from "../../protocol/errors.js";
import { describeReason } from "../../protocol/reasons.js";
import type { TurnResult } from "../../runtimes/adapter.js";
import { type BridgeContext, retrying } from "../context.js";
import { Lanes } from "../lanes.js";
import { untilResumed } from "../owner/pause.js";
import type { TurnRow } from "../spool/tables.js";
import { TOPIC } from "../spool/topics.js";
import { admit, validate } from "./admission.js";
import { conversationSchema } from "./conversations.js";
import { failed } from "./ending.js";
import { Lease } from "./lease.js";
import { peerKey, peerOf, peerOfKey } from "./peer.js";
import { runTurn } from "./run-turn.js";
import type { Slots } from "./slots.js";
import { endTurn, oldestTurn } from "./store.js";

type RuntimeProblem = Extract<TurnResult, { outcome: "failed" }>;

/** Runs queued turns: one lane for each peer device, in order, and as many lanes at once as there are slots. */
export class Scheduler {
  readonly #context: BridgeContext;
  readonly #slots: Slots;
  readonly #stopping = new AbortController();
  readonly #lanes: Lanes;
  /** By conversation. */
  readonly #running = new Map<string, Promise<unknown>>();
  #lastProblem: RuntimeProblem | undefined;

  constructor(context: BridgeContext, slots: Slots) {
    this.#context = context;
    this.#slots = slots;
    setMaxListeners(0, this.#stopping.signal);
    this.#lanes = new Lanes((key) => this.#runNext(key), retrying(context, "Starting a turn", this.#stopping.signal));
  }

  /** How the runtime failed in the latest turn that it finished, if it did. */
  get lastProblem(): RuntimeProblem | undefined {
    return this.#lastProblem;
  }

  async start(): Promise<void> {
    const { spool } = this.#context;
    // These may have reached the runtime before a crash, so they are never injected again.
    await spool.write(async (tx) => {
      const cut = await tx.sql.selectFrom("turns").select("message_id").where("state", "=", "running").execute();
      for (const turn of cut) await endTurn(tx, turn.message_id, failed(this.#context, "interrupted"));
    });
    spool.notifier.subscribe(TOPIC.turns, this.#lanes.wake);
    spool.notifier.subscribe(TOPIC.conversationDropped, (json) => void this.#forget(json));
    const queued = spool.read.selectFrom("turns").where("state", "=", "queued");
    for (const row of await queued.select(["peer_principal", "peer_device"]).distinct().execute()) {
      this.#lanes.wake(peerKey(peerOf(row)));
    }
  }

  /** Interrupts the running turns, and resolves once their endings are stored. Queued ones wait for the next run. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#running.values());
  }

  async #runNext(key: string): Promise<boolean> {
    const { spool, connection, clock } = this.#context;
    const turn = await oldestTurn(spool.read, peerOfKey(key), "queued");
    if (!turn) return false;
    const control = new AbortController();
    const interrupt = (): void => control.abort("interrupted");
    const { signal: stopping } = this.#stopping;
    stopping.addEventListener("abort", interrupt);
    const unsubscribe = spool.notifier.subscribe(TOPIC.turnEnded(turn.message_id), interrupt);
    const lease = new Lease(this.#slots, clock);
    try {
      await untilResumed(this.#context, stopping);
      await lease.take();
      // Offline, a revoke would go unheard.
      const route = await connection.whenOnline(stopping);
      const refusal = await validate(this.#context, route, turn);
      stopping.throwIfAborted();
      if (refusal) await spool.write((tx) => endTurn(tx, turn.message_id, refusal));
      else await this.#run(turn, control, lease);
    } finally {
      lease.end();
      unsubscribe();
      stopping.removeEventListener("abort", interrupt);
    }
    return true;
  }

  async #run(row: TurnRow, control: AbortController, lease: Lease): Promise<void> {
    const context = this.#context;
    const admitted = await context.spool.write((tx) => admit(context, tx, row));
    if (!admitted) return;
    const { conversationId } = admitted.conversation;
    const run = runTurn(context, { row, control, lease, ...admitted });
    this.#running.set(conversationId, run);
    const result = await run.finally(() => this.#running.delete(conversationId));
    if (result) this.#noteResult(result);
  }

  #noteResult(result: TurnResult): void {
    const problem = result.outcome === "failed" ? result : undefined;
    if (problem && problem.reason !== this.#lastProblem?.reason) {
      const explanation = [describeReason(problem.reason), problem.detail, problem.next].filter(Boolean).join(" ");
      this.#context.tellOwner("Your agent could not answer an ask", inertLine(explanation));
    }
    this.#lastProblem = problem;
  }

  async #forget(json: string): Promise<void> {
    try {
      const conversation = conversationSchema.parse(JSON.parse(json));
      await this.#running.get(conversation.conversationId);
      await this.#context.adapter.forget?.(conversation);
    } catch (error) {
      this.#context.log.warn(`A dropped conversation's files could not be removed: ${messageOf(error)}`);
    }
  }
}
