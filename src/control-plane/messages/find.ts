import { prepared } from "../../db/prepared.js";
import { CcdError } from "../../protocol/errors.js";
import { applyDeadline } from "../grants/deadline.js";
import { findGrant } from "../grants/find.js";
import type { Person, Tx, View } from "../plane.js";
import type { MessageRow, Tables } from "../store/tables.js";

const messageById = prepared<Tables, { id: string }>()((sql, slot) =>
  sql
    .selectFrom("messages")
    .leftJoin("grants", "grants.id", "messages.grantId")
    .leftJoin("endpoints", "endpoints.id", "messages.endpointId")
    .selectAll("messages")
    .select(["grants.status as grantStatus", "grants.deadline as grantDeadline", "grants.mode as grantMode"])
    .select(["adapterVersion", "presence", "lastSeenAt"])
    .where("messages.id", "=", slot("id")),
);

/** A message with what the rules need of its grant and its target endpoint. */
export type FoundMessage = Awaited<ReturnType<typeof messageById>>[number];

export async function findMessage({ sql }: View, id: string): Promise<FoundMessage | undefined> {
  return (await messageById(sql, { id }))[0];
}

/** The message as it stands now, once its grant's deadline has had its effect. */
export async function currentMessage(tx: Tx, id: string): Promise<FoundMessage | undefined> {
  const message = await findMessage(tx, id);
  const overdue =
    message?.grantId && (message.grantDeadline ?? Infinity) <= tx.now && (await findGrant(tx, message.grantId));
  if (!overdue) return message;
  await applyDeadline(tx, overdue);
  return findMessage(tx, id);
}

export function messageNotFound(): CcdError {
  return new CcdError("not_found", "You have no message with that id.");
}

/** To an outsider, a message does not exist. */
export function ofParty<Row extends MessageRow>(message: Row | undefined, { principalId }: Person): Row {
  if (message?.senderId === principalId || message?.recipientId === principalId) return message;
  throw messageNotFound();
}
