import { CcdError } from "../../protocol/errors.js";
import type { MessageInput, Receipt } from "../../protocol/messages.js";
import { requireWelcome } from "../grants/blocks.js";
import { currentGrant } from "../grants/deadline.js";
import { grantStateError } from "../grants/find.js";
import type { Caller, Tx } from "../plane.js";
import type { GrantRow, MessageRow } from "../store/tables.js";
import { findMessage } from "./find.js";
import { findEarlier, fingerprintOf } from "./idempotency.js";
import { isTurnOpen } from "./message-state.js";
import { boundedPayload, type Draft, enqueue, storeNote } from "./store-message.js";
import { answerTurn, turnEnded } from "./turns.js";

function sendsAsRequester(grant: GrantRow, { deviceId }: Caller, answered: MessageRow | undefined): boolean {
  const isRequester = grant.requesterDeviceId === deviceId;
  const isRecipient = grant.recipientDeviceId === deviceId;
  if (!isRequester && !isRecipient) {
    throw new CcdError("wrong_participant", "The grant is bound to another of your devices.");
  }
  // A device that asks itself is both, and its reply goes back the way the message came.
  return isRequester && isRecipient ? !answered?.fromRequester : isRequester;
}

async function sendOnGrant(tx: Tx, caller: Caller, grantId: string, draft: Draft, failure?: string): Promise<Receipt> {
  const grant = await currentGrant(tx, caller, grantId);
  if (grant.status !== "active") throw grantStateError(grant.status, 403);
  const answered = draft.replyTo === undefined ? undefined : await findMessage(tx, draft.replyTo);
  const fromRequester = sendsAsRequester(grant, caller, answered);
  if (draft.replyTo !== undefined && answered?.grantId !== grant.id) {
    throw new CcdError("wrong_target", "`replyTo` names no message of this grant.");
  }
  const ask = answered?.fromRequester === Number(!fromRequester) ? answered : undefined;
  if (ask?.turnState === "cancelled") throw turnEnded();
  const receipt = await enqueue(tx, caller, grant, fromRequester, draft);
  if (ask && isTurnOpen(ask)) await answerTurn(tx, ask, receipt.messageId, failure);
  return receipt;
}

export async function sendMessage(tx: Tx, caller: Caller, input: MessageInput): Promise<Receipt> {
  const { communicationSessionId, target, payload, failureReason, ...fields } = input;
  const fingerprint = fingerprintOf(input);
  const earlier = await findEarlier(tx, caller, input.clientMessageId, fingerprint);
  if (earlier?.receipt) return earlier.receipt;
  const draft = { ...fields, fingerprint, payloadJson: boundedPayload(payload) };
  if (!target) return sendOnGrant(tx, caller, communicationSessionId ?? "", draft, failureReason);
  await requireWelcome(tx, caller, target.principalId);
  return storeNote(tx, caller, target.principalId, draft);
}
