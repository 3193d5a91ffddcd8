import type { Collection } from "../../protocol/local-api/asks.js";
import type { AskRow, SpoolTx } from "../spool/tables.js";

const MOST_LISTED = 20;

/** The asks of a conversation whose ending it has not been shown: those that are over first, then the open ones. */
export function uncollectedAsks(sql: SpoolTx["sql"], conversation: string): Promise<AskRow[]> {
  return sql
    .selectFrom("asks")
    .selectAll()
    .where("conversation", "=", conversation)
    .where("collected_at", "is", null)
    .orderBy((column) => column("ended_at", "is", null))
    .orderBy("seq")
    .limit(MOST_LISTED)
    .execute();
}

/** Reading an answer elsewhere does not take it from the conversation that asked. */
export async function markCollected(tx: SpoolTx, { conversation, ids }: Collection, now: number): Promise<void> {
  await tx.sql
    .updateTable("asks")
    .set({ collected_at: now })
    .where("id", "in", ids)
    .where("conversation", "=", conversation)
    .where("ended_at", "is not", null)
    .execute();
}
