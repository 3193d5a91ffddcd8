import { findRow, insertRow } from "../../db/prepared.js";
import type { AckInput } from "../../protocol/delivery.js";
import { FAKE_ADAPTER_LABEL, FAKE_ADAPTER_PREFIX } from "../../protocol/endpoints.js";
import { CcdError } from "../../protocol/errors.js";
import { DELIVERY_TRANSITIONS, isDeliveryFinal, STATUS_OF_PHASE } from "../../protocol/states.js";
import { audit, messageEntity } from "../audit/record.js";
import { endpointNotOwned } from "../endpoints/endpoints.js";
import type { Caller, Tx } from "../plane.js";
import { currentMessage, type FoundMessage, messageNotFound } from "./find.js";
import { changeMessage, failedDelivery, isTurnOpen, type MessageChanges } from "./message-state.js";
import { afterTurn, announceTurn, passProgress } from "./turns.js";

function storeAttempt({ sql, now }: Tx, messageId: string, ack: AckInput): Promise<void> {
  const { attemptId: id, phase, resultCode = null, runtimeAckId = null } = ack;
  const retryable = Number(ack.retryable ?? false);
  return insertRow(sql, "attempts", { id, messageId, phase, resultCode, runtimeAckId, retryable, createdAt: now });
}

function progressOf(message: FoundMessage, ack: AckInput, now: number): MessageChanges {
  const waiting = message.turnState === "waiting";
  if (ack.phase === "device_ack") return { deviceAckedAt: now };
  if (ack.phase === "runtime_pending") {
    const resultCode = ack.resultCode ?? "queued_busy";
    return { runtimePendingAt: now, resultCode, turnReason: waiting ? resultCode : message.turnReason };
  }
  return {
    runtimeAckedAt: now,
    terminalAt: now,
    resultCode: null,
    runtimeAckId: ack.runtimeAckId ?? null,
    adapterLabel: message.adapterVersion?.startsWith(FAKE_ADAPTER_PREFIX) ? FAKE_ADAPTER_LABEL : null,
    ...(waiting ? { turnState: "running", turnReason: null } : {}),
  };
}

async function advance(tx: Tx, message: FoundMessage, ack: AckInput): Promise<void> {
  const status = STATUS_OF_PHASE[ack.phase];
  if (!DELIVERY_TRANSITIONS[message.status].includes(status)) return;
  const changed = await changeMessage(tx, message, { status, ...progressOf(message, ack, tx.now) });
  if (isTurnOpen(changed)) passProgress(tx, changed);
}

/** The turn fails even when its delivery is final, or the asker would wait for a reply that never comes. */
async function fail(tx: Tx, message: FoundMessage, code: string): Promise<void> {
  const delivery = failedDelivery(message, code, tx.now);
  if (isTurnOpen(message)) {
    await announceTurn(tx, await changeMessage(tx, message, { ...delivery, turnState: "failed", turnReason: code }));
    await afterTurn(tx, message);
  } else if (delivery.status) await changeMessage(tx, message, delivery);
}

export async function acknowledge(tx: Tx, caller: Caller, id: string, ack: AckInput): Promise<"state" | "audit_only"> {
  const [earlier, message] = await Promise.all([
    findRow(tx.sql, "attempts", { id: ack.attemptId }),
    currentMessage(tx, id),
  ]);
  if (!message) throw messageNotFound();
  if (message.grantId === null) throw new CcdError("ack_not_applicable", "An inbox note has no delivery to report on.");
  if (message.recipientDeviceId !== caller.deviceId) throw endpointNotOwned(403);
  const late = isDeliveryFinal(message.status) && message.status !== "runtime_acked";
  const { phase, attemptId, resultCode } = ack;
  const isNew = earlier === undefined;
  if (isNew) {
    await storeAttempt(tx, id, ack);
    await audit(tx, caller, `delivery.${late ? "late_ack" : phase}`, messageEntity(message), {
      phase,
      attemptId,
      resultCode,
    });
  }
  if (late) return "audit_only";
  if (phase === "runtime_failed") await fail(tx, message, resultCode ?? "runtime_unavailable");
  else if (isNew || message.status !== STATUS_OF_PHASE[phase]) await advance(tx, message, ack);
  return "state";
}
