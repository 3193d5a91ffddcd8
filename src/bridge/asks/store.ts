import { isDeepStrictEqual } from "node:util";
import type { Updateable } from "kysely";
import { newId } from "../../base/ids.js";
import { findRow, insertRow, updateRows } from "../../db/prepared.js";
import { CcdError } from "../../protocol/errors.js";
import { type AskInput, askInputSchema } from "../../protocol/local-api/asks.js";
import type { ReplyPayload } from "../../protocol/payloads.js";
import { enqueue } from "../outbox/store.js";
import { type AskRow, endStateOf, type SpoolTables, type SpoolTx } from "../spool/tables.js";
import { TOPIC } from "../spool/topics.js";

export const OPEN_ASK_STATES = ["sending", "awaiting_consent", "sent"] as const;

export function isOpen(ask: Pick<AskRow, "ended_at">): boolean {
  return ask.ended_at === null;
}

export function inputOf(ask: AskRow): AskInput {
  return askInputSchema.parse(JSON.parse(ask.input));
}

export function findAsk(sql: SpoolTx["sql"], id: string): Promise<AskRow | undefined> {
  return findRow(sql, "asks", { id });
}

export function findAskByMessage(sql: SpoolTx["sql"], messageId: string): Promise<AskRow | undefined> {
  return findRow(sql, "asks", { message_id: messageId });
}

/** As a range, which the index serves and in which no character is a wildcard. */
export function findAsksByPrefix(sql: SpoolTx["sql"], prefix: string, after: string, limit: number): Promise<AskRow[]> {
  const range = sql.selectFrom("asks").where("id", ">=", prefix).where("id", "<", `${prefix}\u{10ffff}`);
  return range.where("id", ">", after).selectAll().orderBy("id").limit(limit).execute();
}

/** Stores an ask. The same ask under the same id is the stored one, now awaited by the conversation that repeats it. */
export async function createAsk(tx: SpoolTx, { conversation, ...input }: AskInput, now: number): Promise<AskRow> {
  const id = input.clientMessageId ?? newId("ask");
  const json = JSON.stringify({ ...input, clientMessageId: id });
  const known = await findAsk(tx.sql, id);
  if (known) {
    // How long a grant is requested for does not change what is asked.
    const essence = (text: string): unknown => ({ ...JSON.parse(text), ttlMinutes: undefined });
    if (isDeepStrictEqual(essence(known.input), essence(json))) {
      if (conversation !== undefined && isOpen(known)) await updateAsk(tx, id, { conversation });
      return known;
    }
    throw new CcdError("client_message_id_conflict", `The id ${id} already names a different ask.`, {
      next: "Give this ask an id of its own.",
    });
  }
  tx.notify(TOPIC.asks, input.to);
  await insertRow(tx.sql, "asks", { id, peer: input.to, input: json, state: "sending", conversation, created_at: now });
  const stored = await findAsk(tx.sql, id);
  if (!stored) throw new Error(`The ask ${id} was not stored.`);
  return stored;
}

export async function updateAsk(tx: SpoolTx, id: string, change: Updateable<SpoolTables["asks"]>): Promise<void> {
  await updateRows(tx.sql, "asks", { id }, change);
  tx.notify(TOPIC.askChanged(id));
}

export interface AskEnding {
  now: number;
  /** Absent for an answer. */
  reason?: string;
  reply?: ReplyPayload;
}

/** The one way in which an ask ends. The first ending stands. */
export async function endAsk(tx: SpoolTx, ask: Pick<AskRow, "id" | "ended_at">, ending: AskEnding): Promise<void> {
  if (!isOpen(ask)) return;
  const { now, reason, reply } = ending;
  const outcome = { reason: reason ?? null, reply: reply ? JSON.stringify(reply) : null };
  await updateAsk(tx, ask.id, { state: endStateOf(reason), ...outcome, waiting_for: null, ended_at: now });
  tx.notify(TOPIC.askEnded, ask.id);
}

/**
 * Ends the asks that wait on one grant, or all open ones. With a grant, an ask that is being sent is left to its
 * sender, which may yet learn that it went out and was answered.
 */
export async function endOpenAsks(
  tx: SpoolTx,
  { grantId, ...ending }: AskEnding & { grantId?: string },
): Promise<void> {
  const asks = tx.sql.selectFrom("asks").select(["id", "ended_at"]);
  const open =
    grantId === undefined
      ? asks.where("state", "in", OPEN_ASK_STATES)
      : asks.where("grant_id", "=", grantId).where("state", "in", ["awaiting_consent", "sent"]);
  for (const ask of await open.execute()) await endAsk(tx, ask, ending);
}

function parkedOn(tx: SpoolTx, grantId: string): Promise<Pick<AskRow, "id" | "peer">[]> {
  const asks = tx.sql.selectFrom("asks").select(["id", "peer"]);
  return asks.where("grant_id", "=", grantId).where("state", "=", "awaiting_consent").execute();
}

export async function releaseParkedAsks(tx: SpoolTx, grantId: string): Promise<void> {
  for (const ask of await parkedOn(tx, grantId)) {
    await updateAsk(tx, ask.id, { state: "sending", waiting_for: null });
    tx.notify(TOPIC.asks, ask.peer);
  }
}

/** Tells the server that a cancelled ask is off: its turn if it was sent, else the request that only it waited on. */
export async function retract(
  tx: SpoolTx,
  { grant_id, message_id }: Pick<AskRow, "grant_id" | "message_id">,
): Promise<void> {
  if (grant_id === null) return;
  if (message_id !== null) await enqueue(tx, grant_id, { type: "cancel", messageId: message_id });
  else if ((await parkedOn(tx, grant_id)).length === 0) await enqueue(tx, grant_id, { type: "withdraw" });
}
