import type { TurnReport } from "../../protocol/approvals.js";
import type { Delta } from "../../protocol/delivery.js";
import { CcdError } from "../../protocol/errors.js";
import { audit, messageEntity } from "../audit/record.js";
import { endpointNotOwned } from "../endpoints/endpoints.js";
import { passing, tellTurnWatchers } from "../events/append.js";
import { grantStateError } from "../grants/find.js";
import { closeOnce } from "../grants/once.js";
import { noteApproval } from "../oversight/approvals.js";
import type { Caller, Person, Plane, Tx } from "../plane.js";
import type { MessageRow } from "../store/tables.js";
import { currentMessage, type FoundMessage, findMessage, ofParty } from "./find.js";
import { changeMessage, failedDelivery, isTurnOpen, turnOf } from "./message-state.js";

export function turnEnded(): CcdError {
  return new CcdError("turn_ended", "The message has no open turn.");
}

/** Tells the sender, in passing, what the turn is doing. */
export function passProgress(tx: Tx, message: MessageRow): void {
  const { id: messageId, clientMessageId, senderEndpointId } = message;
  const turn = turnOf(message);
  if (!turn || !senderEndpointId) return;
  tx.notify(
    ...passing(senderEndpointId, tx.now, { type: "message.progress", data: { messageId, clientMessageId, turn } }),
  );
}

export async function announceTurn(
  tx: Tx,
  message: MessageRow,
  endpointIds = [message.senderEndpointId],
): Promise<void> {
  const { id: messageId, clientMessageId } = message;
  const turn = turnOf(message);
  if (turn)
    await tellTurnWatchers(tx, endpointIds, { type: "message.turn", data: { messageId, clientMessageId, turn } });
}

/** Follows every ending of a turn on a grant that is still active. */
export async function afterTurn(tx: Tx, { grantMode, grantId }: FoundMessage): Promise<void> {
  if (grantMode === "once" && grantId) await closeOnce(tx, grantId);
}

export async function answerTurn(tx: Tx, ask: FoundMessage, replyMessageId: string, failure?: string): Promise<void> {
  await changeMessage(tx, ask, {
    turnState: failure ? "failed" : "completed",
    turnReason: failure ?? null,
    replyMessageId,
    ...(failure ? failedDelivery(ask, failure, tx.now) : {}),
  });
  await afterTurn(tx, ask);
}

export async function cancelTurn(tx: Tx, person: Person, id: string): Promise<void> {
  const message = ofParty(await currentMessage(tx, id), person);
  if (!isTurnOpen(message)) return;
  const cancelled = await changeMessage(tx, message, {
    turnState: "cancelled",
    turnReason: "cancelled",
    ...failedDelivery(message, "cancelled", tx.now),
  });
  await announceTurn(tx, cancelled, [message.senderEndpointId, message.endpointId]);
  await audit(tx, person, "turn.cancelled", messageEntity(message));
  await afterTurn(tx, message);
}

/** The message, if the caller's device is the one to run its turn and may still do so. */
function turnInHand(found: FoundMessage | undefined, caller: Caller, now: number): FoundMessage {
  const message = ofParty(found, caller);
  if (message.recipientDeviceId !== caller.deviceId) throw endpointNotOwned(403);
  if (message.grantStatus && message.grantStatus !== "active") throw grantStateError(message.grantStatus);
  if ((message.grantDeadline ?? 0) <= now) throw grantStateError("expired");
  if (!isTurnOpen(message)) throw turnEnded();
  return message;
}

export async function reportTurn(tx: Tx, caller: Caller, id: string, { state, approval }: TurnReport): Promise<void> {
  const message = turnInHand(await currentMessage(tx, id), caller, tx.now);
  if (state === "needs_owner" && approval) await noteApproval(tx, message, approval);
  if (message.turnState === state) return;
  await announceTurn(tx, await changeMessage(tx, message, { turnState: state, turnReason: null }));
  await audit(tx, caller, `turn.${state}`, messageEntity(message));
}

export async function passDelta(plane: Plane, caller: Caller, messageId: string, delta: Delta): Promise<void> {
  const view = plane.view();
  const { senderEndpointId, clientMessageId } = turnInHand(await findMessage(view, messageId), caller, view.now);
  if (!senderEndpointId) return;
  const data = { messageId, clientMessageId, ...delta };
  await plane.announce(...passing(senderEndpointId, view.now, { type: "message.delta", data }));
}
