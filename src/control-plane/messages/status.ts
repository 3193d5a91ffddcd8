import { iso, optionalIso } from "../../base/clock.js";
import { Waker } from "../../base/waker.js";
import type { Delivery } from "../../protocol/delivery.js";
import { isOnline } from "../endpoints/presence.js";
import type { Person, Plane, View } from "../plane.js";
import type { MessageRow } from "../store/tables.js";
import { TOPIC } from "../topics.js";
import { findMessage, ofParty } from "./find.js";
import { turnOf } from "./message-state.js";

const NEWEST_ATTEMPTS = 100;

export function toDelivery(row: MessageRow, attempts: Delivery["attempts"]): Delivery {
  return {
    messageId: row.id,
    deliveryId: row.deliveryId,
    status: row.status,
    queuedAt: iso(row.createdAt),
    dispatchedAt: optionalIso(row.dispatchedAt),
    deviceAckReceivedAt: optionalIso(row.deviceAckedAt),
    runtimePendingAt: optionalIso(row.runtimePendingAt),
    runtimeAckReceivedAt: optionalIso(row.runtimeAckedAt),
    terminalAt: optionalIso(row.terminalAt),
    resultCode: row.resultCode ?? undefined,
    runtimeAckId: row.runtimeAckId ?? undefined,
    adapterLabel: row.adapterLabel ?? undefined,
    attempts,
    turn: turnOf(row),
    revision: row.revision,
  };
}

async function attemptsOf({ sql }: View, messageId: string): Promise<Delivery["attempts"]> {
  const rows = await sql
    .selectFrom("attempts")
    .selectAll()
    .where("messageId", "=", messageId)
    .orderBy("position", "desc")
    .limit(NEWEST_ATTEMPTS)
    .execute();
  return rows.reverse().map((row) => ({
    attemptId: row.id,
    phase: row.phase,
    resultCode: row.resultCode ?? undefined,
    retryable: !!row.retryable,
    runtimeAckId: row.runtimeAckId ?? undefined,
    createdAt: iso(row.createdAt),
  }));
}

export async function readStatus(view: View, person: Person, id: string): Promise<Delivery> {
  const message = ofParty(await findMessage(view, id), person);
  const undelivered =
    message.turnState === "waiting" && (message.status === "queued" || message.status === "dispatched");
  const turnReason = undelivered && !isOnline(message, view.now) ? "recipient_offline" : message.turnReason;
  return toDelivery({ ...message, turnReason }, await attemptsOf(view, id));
}

/** The status once its revision passes `afterRevision`, or as it stands when the wait ends. */
export async function awaitStatus(
  plane: Plane,
  person: Person,
  id: string,
  wait: { afterRevision: number; ms: number; signal: AbortSignal },
): Promise<Delivery> {
  const waker = new Waker(plane.clock);
  const until = plane.clock.now() + wait.ms;
  const unsubscribe = plane.notifier.subscribe(TOPIC.messageChanged(id), waker.wake);
  try {
    for (let patient = true; ; patient = await waker.wait(wait.signal, until - plane.clock.now())) {
      const delivery = await readStatus(plane.view(), person, id);
      if (!patient || (delivery.revision ?? 0) > wait.afterRevision) return delivery;
    }
  } finally {
    unsubscribe();
  }
}
