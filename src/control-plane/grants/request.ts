import { MINUTE } from "../../base/clock.js";
import { newId } from "../../base/ids.js";
import { CcdError } from "../../protocol/errors.js";
import type { Grant, GrantRequest, Target } from "../../protocol/grants.js";
import { audit, grantEntity } from "../audit/record.js";
import { ownedOpenSession } from "../endpoints/sessions.js";
import { tellPeople } from "../events/append.js";
import { requireVisible } from "../identity/visibility.js";
import type { Caller, Tx, View } from "../plane.js";
import type { GrantRow, SessionRow } from "../store/tables.js";
import { TOPIC } from "../topics.js";
import { applyDeadline } from "./deadline.js";
import { requestEvent } from "./grant-events.js";
import { usableOffer } from "./offers.js";
import { describeGrant } from "./read.js";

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
  await requireVisible(view, caller, target.principalId);
  if (target.kind === "runtime_session") {
    await usableOffer(view, target.targetOfferId, target.principalId, caller.principalId);
  }
}

/** The newest grant in this status that was requested for the same wish. A `once` grant serves no other. */
export async function matchingGrant(
  tx: Tx,
  caller: Caller,
  { target, replySession }: Wish,
  status: "pending" | "active",
): Promise<GrantRow | undefined> {
  const candidates = await tx.sql
    .selectFrom("grants")
    .selectAll()
    .where("requesterId", "=", caller.principalId)
    .where("status", "=", status)
    .where("recipientId", "=", target.principalId)
    .where("replySessionHandle", "=", replySession.handle)
    .orderBy("position", "desc")
    .execute();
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

/** Opens a request, unless the same one is pending. */
export async function openRequest(tx: Tx, caller: Caller, wish: Wish): Promise<GrantRow> {
  const pending = await matchingGrant(tx, caller, wish, "pending");
  if (pending) return pending;
  const grant = await insertRequest(tx, caller, wish);
  await tellPeople(tx, [grant.recipientId], requestEvent(await describeGrant(tx, grant.id)));
  return grant;
}

export async function requestGrant(tx: Tx, caller: Caller, input: GrantRequest): Promise<Grant> {
  const { target, replyEndpointId: endpointId, replySessionHandle: sessionHandle } = input;
  const ttlMinutes = grantMinutes(tx, input.requestedTtlMinutes);
  const replySession = await ownedOpenSession(tx, caller, { endpointId, sessionHandle });
  await requireRequestable(tx, caller, target);
  return describeGrant(tx, (await openRequest(tx, caller, { target, replySession, ttlMinutes })).id);
}
