import { isOnline } from "../../control-plane/endpoints/presence.js";
import type { Person, View } from "../../control-plane/plane.js";
import type { EndpointRow, GrantRow, MessageRow } from "../../control-plane/store/tables.js";
import { describeReason, isWaitCode, WAITS } from "../../protocol/reasons.js";
import { grantStateCode } from "../../protocol/states.js";
import { NEWEST, PAGE_SIZE, type Paged, pageOf } from "../paging.js";
import type { Tone } from "../ui/parts.js";

/** A message that expects an answer, with the presence of the bridge that is to give it. Never its payload. */
export type Ask = MessageRow & { [Column in "presence" | "lastSeenAt"]: EndpointRow[Column] | null };

export async function listAsks({ sql }: View, { principalId }: Person, before = NEWEST): Promise<Paged<Ask>> {
  const newest = sql
    .selectFrom("messages")
    .leftJoin("endpoints", "endpoints.id", "messages.endpointId")
    .selectAll("messages")
    .select(["presence", "lastSeenAt"])
    .where("turnState", "is not", null)
    .where("position", "<", before)
    .orderBy("position", "desc")
    .limit(PAGE_SIZE + 1);
  const received = newest.where("recipientId", "=", principalId).where("senderId", "!=", principalId);
  // A query for each run of an index, because one with OR would sort the person's whole history.
  const runs = await Promise.all([
    newest.where("senderId", "=", principalId).execute(),
    received.where("targetKind", "=", "person_default_runtime").execute(),
    received.where("targetKind", "=", "runtime_session").execute(),
  ]);
  return pageOf(runs.flat());
}

/** The latest requests that an ask opened and nobody accepted. Such an ask never became a message. */
export function listUnaccepted({ sql }: View, { principalId }: Person): Promise<GrantRow[]> {
  return sql
    .selectFrom("grants")
    .selectAll()
    .where((eb) => eb("requesterId", "=", principalId).or("recipientId", "=", principalId))
    .where("activatedAt", "is", null)
    .where("firstAskId", "is not", null)
    .orderBy("position", "desc")
    .limit(5)
    .execute();
}

export interface Standing {
  label: string;
  tone: Tone;
  /** What it waits for, or why it ended without an answer. */
  reason?: string;
}

export function describeWait(code: string): string {
  return isWaitCode(code) ? WAITS[code] : `Waiting: ${code}.`;
}

export function standingOf(ask: Ask, now: number): Standing {
  const { turnState, turnReason, status } = ask;
  if (turnState === "completed") return { label: "Answered", tone: "good" };
  if (turnState === "cancelled") return { label: "Cancelled", tone: "neutral" };
  if (turnState === "failed") return { label: "Failed", tone: "bad", reason: describeReason(turnReason ?? status) };
  if (turnState === "needs_owner") return { label: "Needs the owner", tone: "warn", reason: WAITS.needs_owner };
  if (!isOnline(ask, now)) return { label: "Waiting", tone: "warn", reason: WAITS.recipient_offline };
  if (turnState === "running") return { label: "Running", tone: "busy", reason: WAITS.runtime };
  const awaited = status === "queued" || status === "dispatched" ? "delivery" : "runtime";
  return { label: "Waiting", tone: "warn", reason: describeWait(turnReason ?? awaited) };
}

export function standingOfRequest({ status }: GrantRow): Standing {
  if (status === "pending") return { label: "Waiting", tone: "warn", reason: WAITS.consent };
  return { label: "Not sent", tone: "neutral", reason: describeReason(grantStateCode(status)) };
}
