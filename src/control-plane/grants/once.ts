import { CcdError } from "../../protocol/errors.js";
import { SYSTEM } from "../audit/record.js";
import type { Tx } from "../plane.js";
import type { GrantRow } from "../store/tables.js";
import { endGrant } from "./end.js";
import { findGrant } from "./find.js";

export function isSpokenFor(grant: GrantRow, clientMessageId: string): boolean {
  return grant.mode === "once" && (grant.firstAskId ?? clientMessageId) !== clientMessageId;
}

/**
 * A `once` grant carries one ask from its requester and the recipient's reply, and nothing else.
 * If no ask opened the request, the first to arrive takes it.
 */
export async function admitOnce(
  tx: Tx,
  grant: GrantRow,
  message: { fromRequester: boolean; clientMessageId: string; replyTo?: string },
): Promise<void> {
  const isAsk = message.replyTo === undefined;
  if (message.fromRequester !== isAsk || (isAsk && isSpokenFor(grant, message.clientMessageId))) {
    throw new CcdError("communication_session_not_active", "The grant allows one ask and its reply.", { status: 403 });
  }
  if (grant.firstAskId === null) {
    await tx.sql
      .updateTable("grants")
      .set({ firstAskId: message.clientMessageId })
      .where("id", "=", grant.id)
      .execute();
  }
}

/** It expires rather than being revoked, so that its reply stays deliverable. */
export async function closeOnce(tx: Tx, grantId: string): Promise<void> {
  const grant = await findGrant(tx, grantId);
  if (grant?.status === "active") await endGrant(tx, SYSTEM, grant, "expired");
}
