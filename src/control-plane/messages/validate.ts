import { updateRows } from "../../db/prepared.js";
import type { Injection, Validation } from "../../protocol/delivery.js";
import type { ReasonCode } from "../../protocol/reasons.js";
import { grantStateCode, isDeliveryFinal } from "../../protocol/states.js";
import { audit, messageEntity } from "../audit/record.js";
import { findSession, inboundObstacle } from "../endpoints/sessions.js";
import type { Caller, Tx } from "../plane.js";
import { currentMessage, type FoundMessage } from "./find.js";
import { isTurnOpen } from "./message-state.js";

async function obstacleTo(tx: Tx, message: FoundMessage, injection: Injection): Promise<ReasonCode | undefined> {
  const { grantStatus, status, turnId } = message;
  const isReply = message.replyTo !== null;
  if (grantStatus !== "active" && !(grantStatus === "expired" && isReply))
    return grantStateCode(grantStatus ?? "pending");
  if (isReply ? isDeliveryFinal(status) : !isTurnOpen(message)) return "delivery_terminal";
  if (turnId !== null && turnId !== injection.turnId) return "turn_already_claimed";
  if (isDeliveryFinal(status)) return "delivery_terminal";
  if (injection.sessionHandle !== message.sessionHandle) return "wrong_target";
  const session = await findSession(tx, injection.sessionHandle);
  return session ? inboundObstacle(session) : "session_not_found";
}

/** Runs in a write even when it changes nothing, so that it falls clearly before or after a revoke. */
export async function validateInjection(tx: Tx, caller: Caller, injection: Injection): Promise<Validation> {
  const { messageId, communicationSessionId, endpointId, turnId } = injection;
  const message = await currentMessage(tx, messageId);
  // Neither refusal is audited: an outsider could fill other people's audit with them.
  if (message?.grantId !== communicationSessionId || message.endpointId !== endpointId) {
    return { valid: false, reason: "wrong_target" };
  }
  if (message.recipientDeviceId !== caller.deviceId) return { valid: false, reason: "endpoint_not_owned" };
  const reason = await obstacleTo(tx, message, injection);
  await audit(tx, caller, reason ? "injection.rejected" : "injection.validated", messageEntity(message), {
    reason,
    turnId,
  });
  if (reason) return { valid: false, reason };
  if (turnId !== undefined && message.turnId === null) {
    await updateRows(tx.sql, "messages", { position: message.position }, { turnId });
  }
  return { valid: true };
}
