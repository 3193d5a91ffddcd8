import { iso } from "../../base/clock.js";
import { newId } from "../../base/ids.js";
import { insertRow, updateRows } from "../../db/prepared.js";
import { CcdError } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Receipt } from "../../protocol/messages.js";
import { audit, messageEntity } from "../audit/record.js";
import { isOnline } from "../endpoints/presence.js";
import { appendDispatch } from "../events/append.js";
import { admitOnce } from "../grants/once.js";
import type { Caller, Tx } from "../plane.js";
import type { GrantRow, MessageRow } from "../store/tables.js";
import { TOPIC } from "../topics.js";
import { requireRoom } from "./backlog.js";

export interface Draft {
  clientMessageId: string;
  fingerprint: string;
  kind: string;
  payloadJson: string;
  replyTo?: string;
  correlationId?: string;
}

type Placement = Pick<
  MessageRow,
  "id" | "grantId" | "fromRequester" | "targetKind" | "recipientId" | "sequence" | "status" | "open"
> &
  Partial<MessageRow>;

export function boundedPayload(payload: object): string {
  const json = JSON.stringify(payload);
  const bytes = Buffer.byteLength(json);
  if (bytes <= LIMITS.payloadBytes) return json;
  throw new CcdError("payload_too_large", `The payload is ${bytes} bytes, and may be at most ${LIMITS.payloadBytes}.`);
}

async function insertMessage(
  tx: Tx,
  caller: Caller,
  { payloadJson, ...draft }: Draft,
  placement: Placement,
): Promise<Receipt> {
  const deliveryId = newId("del");
  const sender = { senderId: caller.principalId, senderDeviceId: caller.deviceId };
  await insertRow(tx.sql, "messages", {
    ...draft,
    ...placement,
    ...sender,
    deliveryId,
    createdAt: tx.now,
    revision: 1,
  });
  await insertRow(tx.sql, "payloads", { messageId: placement.id, json: payloadJson });
  await audit(tx, caller, `message.${placement.status}`, messageEntity(placement), {
    kind: draft.kind,
    replyTo: draft.replyTo,
  });
  for (const id of [caller.principalId, placement.recipientId]) tx.notify(TOPIC.news(id));
  return { messageId: placement.id, deliveryId, status: placement.status, duplicate: false, queuedAt: iso(tx.now) };
}

export function storeNote(tx: Tx, caller: Caller, recipientId: string, draft: Draft): Promise<Receipt> {
  return insertMessage(tx, caller, draft, {
    id: newId("msg"),
    grantId: null,
    fromRequester: 0,
    targetKind: "human_inbox",
    recipientId,
    sequence: 1,
    status: "inbox_persisted",
    terminalAt: tx.now,
    open: 0,
  });
}

function routeOn(grant: GrantRow, fromRequester: boolean) {
  const { targetKind, recipientId, recipientDeviceId, endpointId, sessionHandle, replyEndpointId } = grant;
  if (endpointId === null) throw new Error(`The active grant ${grant.id} has no route.`);
  if (fromRequester) {
    return { targetKind, recipientId, recipientDeviceId, endpointId, sessionHandle, senderEndpointId: replyEndpointId };
  }
  return {
    targetKind: "runtime_session" as const,
    recipientId: grant.requesterId,
    recipientDeviceId: grant.requesterDeviceId,
    endpointId: replyEndpointId,
    sessionHandle: grant.replySessionHandle,
    senderEndpointId: endpointId,
  };
}

/** Stores a message on an active grant, with its dispatch event. */
export async function enqueue(
  tx: Tx,
  caller: Caller,
  grant: GrantRow,
  fromRequester: boolean,
  draft: Draft,
): Promise<Receipt> {
  if (grant.mode === "once") await admitOnce(tx, grant, { ...draft, fromRequester });
  const id = newId("msg");
  const route = routeOn(grant, fromRequester);
  // A reply makes room.
  if (draft.replyTo === undefined) await requireRoom(tx, caller, route.endpointId);
  const sequence = grant.lastSequence + 1;
  await updateRows(tx.sql, "grants", { position: grant.position }, { lastSequence: sequence });
  const endpoint = await appendDispatch(tx, route.endpointId, id, draft.payloadJson.length);
  const receipt = await insertMessage(tx, caller, draft, {
    id,
    grantId: grant.id,
    fromRequester: Number(fromRequester),
    ...route,
    cursor: endpoint.lastCursor,
    sequence,
    status: "queued",
    turnState: draft.replyTo === undefined ? "waiting" : null,
    open: 1,
  });
  return { ...receipt, recipientOnline: isOnline(endpoint, tx.now) };
}
