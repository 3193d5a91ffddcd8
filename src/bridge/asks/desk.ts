import { parseInput } from "../../base/json-body.js";
import { Waker } from "../../base/waker.js";
import { checkCapsule } from "../../protocol/capsule.js";
import { CcdError } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import {
  type Ask,
  type AskInput,
  type AskUpdate,
  askInputSchema,
  type Collection,
} from "../../protocol/local-api/asks.js";
import { payloadBytes } from "../../protocol/payloads.js";
import type { BridgeContext } from "../context.js";
import type { AskRow } from "../spool/tables.js";
import { TOPIC } from "../spool/topics.js";
import { failed } from "../turns/ending.js";
import { endTurn, findTurn } from "../turns/store.js";
import type { LiveAsks } from "./live.js";
import { createAsk, endAsk, findAsk, findAskByMessage, findAsksByPrefix, isOpen, retract } from "./store.js";
import { UnattendedAsks } from "./unattended.js";
import { markCollected, uncollectedAsks } from "./uncollected.js";
import { viewOfAsk, viewOfStrayReply, viewOfTurn, waitingFor } from "./view.js";

/** What front ends do with asks. An id is an ask's own, or that of its message. */
export class AskDesk {
  readonly #context: BridgeContext;
  readonly #live: LiveAsks;
  readonly #unattended: UnattendedAsks;

  constructor(context: BridgeContext, live: LiveAsks) {
    this.#context = context;
    this.#live = live;
    this.#unattended = new UnattendedAsks(context);
  }

  async create(unchecked: AskInput): Promise<Ask> {
    const { spool, clock } = this.#context;
    const input = parseInput(askInputSchema, unchecked);
    if (input.context) input.context = checkCapsule(input.context, input.task);
    const size = payloadBytes([input.task, input.context]);
    if (size > LIMITS.payloadBytes) {
      throw new CcdError("payload_too_large", `An ask may hold ${LIMITS.payloadBytes} bytes; this one has ${size}.`, {
        next: "Shorten the task or its context.",
      });
    }
    return this.#view(await spool.write((tx) => createAsk(tx, input, clock.now())));
  }

  async get(id: string): Promise<Ask> {
    const ask = await this.#findOutgoing(id);
    if (ask) return this.#view(ask);
    const turn = await findTurn(this.#context.spool.read, id);
    if (turn) return viewOfTurn(turn);
    throw new CcdError("not_found", `This bridge has no ask ${id}.`, { next: "`ccd history` lists its asks." });
  }

  async cancel(id: string): Promise<Ask> {
    const context = this.#context;
    const { direction, id: ownId } = await this.get(id);
    await context.spool.write(async (tx) => {
      if (direction === "incoming") return endTurn(tx, ownId, failed(context, "cancelled", "The owner cancelled it."));
      const ask = await findAsk(tx.sql, ownId);
      if (!ask || !isOpen(ask)) return;
      await endAsk(tx, ask, { now: context.clock.now(), reason: "cancelled" });
      await retract(tx, ask);
    });
    return this.get(id);
  }

  /** Each update is the difference from what this reader has seen, so a slow reader costs no memory. */
  async *watch(id: string, signal: AbortSignal): AsyncGenerator<AskUpdate> {
    const { spool, connection, clock } = this.#context;
    const { id: ownId } = await this.get(id);
    const waker = new Waker(clock);
    const subscriptions = [
      spool.notifier.subscribe(TOPIC.askChanged(ownId), waker.wake),
      spool.notifier.subscribe(TOPIC.turnEnded(ownId), waker.wake),
      connection.onChange(waker.wake),
      this.#unattended.attend(ownId),
    ];
    const seen = { ask: "", starts: 0, length: 0 };
    try {
      while (!signal.aborted) {
        const ask = await this.get(ownId);
        const json = JSON.stringify(ask);
        if (json !== seen.ask) yield { type: "ask", ask };
        if (ask.state !== "open") return;
        const { draft, starts } = this.#live.get(ownId) ?? { draft: "", starts: seen.starts };
        const from = starts === seen.starts ? seen.length : 0;
        if (from < seen.length) yield { type: "reset" };
        if (draft.length > from) yield { type: "delta", text: draft.slice(from) };
        Object.assign(seen, { ask: json, starts, length: Math.max(from, draft.length) });
        await waker.wait(signal);
      }
    } finally {
      for (const unsubscribe of subscriptions) unsubscribe();
    }
  }

  async history({ peer, limit = 20 }: { peer?: string; limit?: number }): Promise<Ask[]> {
    const { read } = this.#context.spool;
    const asks = read.selectFrom("asks").where((where) => where.and({ peer }));
    const turns = read.selectFrom("turns").where((where) => where.and({ peer_principal: peer }));
    const strays = read.selectFrom("stray_replies").where((where) => where.and({ peer }));
    const outgoing = await asks.selectAll().orderBy("seq", "desc").limit(limit).execute();
    return [
      ...(await Promise.all(outgoing.map((ask) => this.#view(ask)))),
      ...(await turns.selectAll().orderBy("seq", "desc").limit(limit).execute()).map(viewOfTurn),
      ...(await strays.selectAll().orderBy("created_at", "desc").limit(limit).execute()).map(viewOfStrayReply),
    ]
      .reverse()
      .sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt))
      .slice(-limit);
  }

  async byPrefix({ prefix, after = "", limit }: { prefix: string; after?: string; limit: number }): Promise<Ask[]> {
    const asks = await findAsksByPrefix(this.#context.spool.read, prefix, after, limit);
    return Promise.all(asks.map((ask) => this.#view(ask)));
  }

  async uncollected(conversation: string): Promise<Ask[]> {
    const asks = await uncollectedAsks(this.#context.spool.read, conversation);
    return Promise.all(asks.map((ask) => this.#view(ask)));
  }

  collect(collection: Collection): Promise<void> {
    const { spool, clock } = this.#context;
    return spool.write((tx) => markCollected(tx, collection, clock.now()));
  }

  async #findOutgoing(id: string): Promise<AskRow | undefined> {
    const { read } = this.#context.spool;
    return (await findAsk(read, id)) ?? findAskByMessage(read, id);
  }

  async #view(ask: AskRow): Promise<Ask> {
    const { spool, connection } = this.#context;
    if (connection.problem) return viewOfAsk(ask, waitingFor("server"));
    if (ask.state === "awaiting_consent") {
      const request = spool.read.selectFrom("grants").select("deadline").where("id", "=", ask.grant_id);
      return viewOfAsk(ask, waitingFor("consent", (await request.executeTakeFirst())?.deadline));
    }
    // Progress can outrun the receipt, and whoever sees it expects the message's id.
    const showsProgress = ask.state === "sent" && ask.waiting_for !== "needs_owner";
    const passing = showsProgress ? this.#live.get(ask.id)?.waitingFor : undefined;
    return viewOfAsk(ask, waitingFor(passing ?? ask.waiting_for ?? "sending"));
  }
}
