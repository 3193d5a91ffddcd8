import { iso } from "../../base/clock.js";
import { sha256 } from "../../base/ids.js";
import { findRow, prepared } from "../../db/prepared.js";
import { CcdError } from "../../protocol/errors.js";
import type { Receipt } from "../../protocol/messages.js";
import { isOnline } from "../endpoints/presence.js";
import type { Person, View } from "../plane.js";
import type { Tables } from "../store/tables.js";

/** Takes validated input, whose fields stand in the schema's order. */
export function fingerprintOf(input: object): string {
  return sha256(JSON.stringify(input));
}

interface Earlier {
  grantId: string | null;
  /** Absent while the ask is parked. */
  receipt?: Receipt;
}

const sentUnder = prepared<Tables, { senderId: string; clientMessageId: string }>()((sql, slot) =>
  sql
    .selectFrom("messages")
    .leftJoin("endpoints", "endpoints.id", "messages.endpointId")
    .select(["messages.id", "deliveryId", "status", "createdAt", "grantId", "fingerprint", "presence", "lastSeenAt"])
    .where("senderId", "=", slot("senderId"))
    .where("clientMessageId", "=", slot("clientMessageId")),
);

/** What became of an earlier request under this client id. One with other content is a conflict. */
export async function findEarlier(
  { sql, now }: View,
  sender: Person,
  clientMessageId: string,
  fingerprint: string,
): Promise<Earlier | undefined> {
  const key = { senderId: sender.principalId, clientMessageId };
  const [[sent], parked] = await Promise.all([sentUnder(sql, key), findRow(sql, "parkedAsks", key)]);
  const earlier = sent ?? parked;
  if (!earlier) return undefined;
  if (earlier.fingerprint !== fingerprint) {
    throw new CcdError("client_message_id_conflict", "That client id was already used for a different message.", {
      next: "Use a new --client-id, or none.",
    });
  }
  const receipt = sent && {
    messageId: sent.id,
    deliveryId: sent.deliveryId,
    status: sent.status,
    duplicate: true,
    queuedAt: iso(sent.createdAt),
    recipientOnline: sent.grantId === null ? undefined : isOnline(sent, now),
  };
  return { grantId: earlier.grantId, receipt };
}
