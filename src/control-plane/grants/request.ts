import { MINUTE } from "../../base/clock.js";
import { newId } from "../../base/ids.js";
import { prepared } from "../../db/prepared.js";
import { CcdError, isRefusal } from "../../protocol/errors.js";
import type { Grant, GrantRequest, Target } from "../../protocol/grants.js";
import { audit, grantEntity, SYSTEM } from "../audit/record.js";
import { ownedOpenSession } from "../endpoints/sessions.js";
import { tellPeople } from "../events/append.js";
import type { Caller, Tx, View } from "../plane.js";
import type { GrantRow, SessionRow, Tables } from "../store/tables.js";
import { TOPIC } from "../topics.js";
import { activate, sessionToFreeze } from "./activate.js";
import { requireWelcome } from "./blocks.js";
import { applyDeadline } from "./deadline.js";
import { requestEvent } from "./grant-events.js";
import { usableOffer } from "./offers.js";
import { describeGrant } from "./read.js";
import { findRelationshipId } from "./relationships.js";

const DEFAULT_GRANT_MINUTES = 30;

/** Whom a device wants to reach, and where answers go. */
export interface Wish {
  target: Target;
  replySession: SessionRow;
  ttlMinutes: number;
  /** The client id of the ask that needs the grant. */
  askId?: string;
}

function offerIdOf(target: Target): string | null {
  return target.kind === "runtime_session" ? target.targetOfferId : null;
}

export function grantMinutes({ settings: { maxGrantMinutes } }: View, requested: number | undefined): number {
  if (requested === undefined) return Math.min(DEFAULT_GRANT_MINUTES, maxGrantMinutes);
  if (requested <= maxGrantMinutes) return requested;
  const message = `A grant on this server lasts at most ${maxGrantMinutes} minutes.`;
  throw new CcdError("invalid_request", message, { issues: [{ path: ["requestedTtlMinutes"], message }] });
}

export async function requireRequestable(view: View, caller: Caller, target: Target): Promise<void> {
  await requireWelcome(view, caller, target.principalId);
  if (target.kind === "runtime_session") {
    await usableOffer(view, target.targetOfferId, target.principalId, caller.principalId);
  }
}

const grantsBetween = prepared<
  Tables,
  Pick<GrantRow, "requesterId" | "recipientId" | "status" | "replySessionHandle">
>()((sql, slot) =>
  sql
    .selectFrom("grants")
    .leftJoin("sessions", "sessions.handle", "grants.sessionHandle")
    .selectAll("grants")
    .where((eb) => eb("sessions.state", "is", null).or("sessions.state", "!=", "closed"))
    .where("requesterId", "=", slot("requesterId"))
    .where("status", "=", slot("status"))
    .where("recipientId", "=", slot("recipientId"))
    .where("replySessionHandle", "=", slot("replySessionHandle"))
    .orderBy("grants.position", "desc"),
);

/**
 * The newest grant in this status that was requested for the same wish. A `once` grant serves no other, and one
 * that is frozen to a closed session serves none.
 */
export async function matchingGrant(
  tx: Tx,
  caller: Caller,
  { target, replySession }: Wish,
  status: "pending" | "active",
): Promise<GrantRow | undefined> {
  const parties = { requesterId: caller.principalId, recipientId: target.principalId };
  const candidates = await grantsBetween(tx.sql, { ...parties, status, replySessionHandle: replySession.handle });
  for (const candidate of candidates) {
    if (candidate.offerId !== offerIdOf(target) || (candidate.mode === "once" && candidate.firstAskId !== null))
      continue;
    const grant = await applyDeadline(tx, candidate);
    if (grant.status === status) return grant;
  }
  return undefined;
}

async function insertRequest(tx: Tx, caller: Caller, wish: Wish): Promise<GrantRow> {
  const deadline = tx.now + tx.settings.requestMinutes * MINUTE;
  const grant = await tx.sql
    .insertInto("grants")
    .values({
      id: newId("comm"),
      status: "pending",
      requesterId: caller.principalId,
      requesterDeviceId: caller.deviceId,
      replyEndpointId: wish.replySession.endpointId,
      replySessionHandle: wish.replySession.handle,
      recipientId: wish.target.principalId,
      targetKind: wish.target.kind,
      offerId: offerIdOf(wish.target),
      firstAskId: wish.askId ?? null,
      ttlMinutes: wish.ttlMinutes,
      lastSequence: 0,
      requestedAt: tx.now,
      requestExpiresAt: deadline,
      deadline,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  tx.notify(TOPIC.deadline, String(deadline));
  await audit(tx, caller, "comm.requested", grantEntity(grant), { recipientPrincipalId: grant.recipientId });
  return grant;
}

/** Undefined when the owner has no route to freeze just now, which leaves the request for them to answer. */
async function issueByRelationship(tx: Tx, request: GrantRow, relationshipId: string): Promise<GrantRow | undefined> {
  const session = await sessionToFreeze(tx, request).catch((error: unknown) => {
    if (isRefusal(error)) return undefined;
    throw error;
  });
  return session && activate(tx, SYSTEM, request, session, { mode: "always", relationshipId });
}

/** Opens a request, unless the same one is pending. Where a relationship stands, the result is an active grant. */
export async function openRequest(tx: Tx, caller: Caller, wish: Wish): Promise<GrantRow> {
  const relationshipId = await findRelationshipId(tx, wish.target.principalId, caller.deviceId);
  const active = relationshipId && (await matchingGrant(tx, caller, wish, "active"));
  if (active) return active;
  const pending = await matchingGrant(tx, caller, wish, "pending");
  const request = pending ?? (await insertRequest(tx, caller, wish));
  const issued = relationshipId && (await issueByRelationship(tx, request, relationshipId));
  if (issued) return issued;
  if (!pending) await tellPeople(tx, [request.recipientId], requestEvent(await describeGrant(tx, request.id)));
  return request;
}

export async function requestGrant(tx: Tx, caller: Caller, input: GrantRequest): Promise<Grant> {
  const { target, replyEndpointId: endpointId, replySessionHandle: sessionHandle } = input;
  const ttlMinutes = grantMinutes(tx, input.requestedTtlMinutes);
  const replySession = await ownedOpenSession(tx, caller, { endpointId, sessionHandle });
  await requireRequestable(tx, caller, target);
  return describeGrant(tx, (await openRequest(tx, caller, { target, replySession, ttlMinutes })).id);
}
