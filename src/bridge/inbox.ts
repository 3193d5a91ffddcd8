import { updateRows } from "../db/prepared.js";
import { type EventBody, eventBodySchema, type StreamEvent } from "../protocol/events.js";
import type { Envelope } from "../protocol/messages.js";
import { applyTurnToAsk, receiveReply } from "./asks/answers.js";
import type { LiveAsks } from "./asks/live.js";
import { releaseParkedAsks } from "./asks/store.js";
import type { BridgeContext } from "./context.js";
import { endGrant, noteGrant } from "./grants.js";
import type { Route } from "./link/connection.js";
import { enqueueAck } from "./outbox/store.js";
import { settleRelayed } from "./owner/approvals.js";
import { isPaused } from "./owner/pause.js";
import type { ProjectDesk } from "./projects/desk.js";
import { announceExpiry, announceRequest } from "./requests.js";
import { applyRelationshipRevocation, applyRevocation } from "./revocation.js";
import type { SpoolTx } from "./spool/tables.js";
import { TOPIC } from "./spool/topics.js";
import type { Slots } from "./turns/slots.js";
import { endTurn, queueTurn } from "./turns/store.js";

interface Parts {
  live: LiveAsks;
  slots: Slots;
  projects: ProjectDesk;
}

/** Turns events into rows. It never waits on the network, and a batch is stored with its cursor or not at all. */
export class Inbox {
  readonly #context: BridgeContext;
  readonly #parts: Parts;

  constructor(context: BridgeContext, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
  }

  readonly receive = async (events: StreamEvent[], route: Route): Promise<void> => {
    // An event of a type that this version does not know still moves the cursor.
    const bodies = events.flatMap((event) => eventBodySchema.safeParse(event).data ?? []);
    const cursor = events.findLast((event) => event.cursor !== undefined)?.cursor;
    if (cursor !== undefined) {
      await this.#context.spool.write(async (tx) => {
        for (const body of bodies) await this.#store(tx, body, route);
        await updateRows(tx.sql, "registration", { endpoint_id: route.endpoint_id }, { cursor: Number(cursor) });
      });
    }
    for (const body of bodies) {
      if (body.type === "message.delta") await this.#parts.live.addDelta(body.data);
      if (body.type === "message.progress") await this.#parts.live.setProgress(body.data);
    }
  };

  async #store(tx: SpoolTx, { type, data }: EventBody, route: Route): Promise<void> {
    const context = this.#context;
    const now = context.clock.now();
    switch (type) {
      case "comm.request":
        return announceRequest(context, tx, data);
      case "comm.activated":
      case "comm.extended":
        await noteGrant(tx, { id: data.communicationSessionId, status: "active", deadline: data.grantExpiresAt });
        await this.#parts.projects.activated(tx, data.communicationSessionId);
        return releaseParkedAsks(tx, data.communicationSessionId);
      case "comm.declined":
        return endGrant(context, tx, data.communicationSessionId, "declined");
      case "comm.expired":
        await announceExpiry(context, tx, data.communicationSessionId);
        return endGrant(context, tx, data.communicationSessionId, "expired");
      case "comm.revoked":
        return applyRevocation(context, tx, data, route);
      case "relationship.revoked":
        return applyRelationshipRevocation(context, tx, data, route);
      case "message.dispatch":
        return this.#storeMessage(tx, data.envelope, route);
      case "message.turn":
        if (data.turn.state === "cancelled") await endTurn(tx, data.messageId, { reason: "cancelled", now });
        return applyTurnToAsk(tx, data, now);
      case "approval.relayed":
        return settleRelayed(context, tx, data.approvalId, data.relayed);
      case "endpoint.probe":
        return tx.notify(TOPIC.probe, data.nonce);
      default:
        return;
    }
  }

  async #storeMessage(tx: SpoolTx, envelope: Envelope, route: Route): Promise<void> {
    const { id: messageId, communicationSessionId: grantId, replyTo } = envelope;
    if (grantId === undefined) return;
    const now = this.#context.clock.now();
    // A reply never becomes a turn, which is what keeps two agents from answering each other for ever.
    if (replyTo !== undefined) return receiveReply(tx, { ...envelope, replyTo, grantId }, now);
    if (!route.extended && envelope.target.sessionHandle !== route.session_handle) {
      // It was sent to a spool that is gone, and this server cannot say whether it ran there.
      return enqueueAck(tx, grantId, messageId, "runtime_failed", { resultCode: "session_not_found" });
    }
    const busy = this.#parts.slots.full ? "queued_busy" : undefined;
    await queueTurn(tx, { ...envelope, grantId }, { now, obstacle: (await isPaused(tx.sql)) ? "paused" : busy });
  }
}
