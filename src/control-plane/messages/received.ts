import type { Delivery } from "../../protocol/delivery.js";
import type { Envelope } from "../../protocol/messages.js";
import type { Caller, Person, View } from "../plane.js";
import { selectEnvelopes, toEnvelope } from "./envelopes.js";
import { findMessage, messageNotFound, ofParty } from "./find.js";
import { toDelivery } from "./status.js";

export async function getEnvelope(view: View, caller: Caller, id: string): Promise<Envelope> {
  const row = await selectEnvelopes(view).where("messages.id", "=", id).executeTakeFirst();
  if (row?.recipientDeviceId !== caller.deviceId) throw messageNotFound();
  return toEnvelope(row);
}

export async function listInbox(
  view: View,
  person: Person,
  { after, limit }: { after?: string; limit?: number },
): Promise<{ envelope: Envelope; delivery: Delivery }[]> {
  let query = selectEnvelopes(view)
    .where("messages.recipientId", "=", person.principalId)
    .where("messages.targetKind", "=", "human_inbox")
    .orderBy("messages.position");
  if (after) query = query.where("messages.position", ">", ofParty(await findMessage(view, after), person).position);
  if (limit) query = query.limit(limit);
  return (await query.execute()).map((row) => ({ envelope: toEnvelope(row), delivery: toDelivery(row, []) }));
}
