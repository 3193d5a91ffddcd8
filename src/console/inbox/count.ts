import type { ExpressionBuilder } from "kysely";
import { notesReadUpTo, selectNotes } from "../../control-plane/messages/notes.js";
import type { Person, View } from "../../control-plane/plane.js";
import type { Tables } from "../../control-plane/store/tables.js";

const total = ({ fn }: Pick<ExpressionBuilder<Tables, never>, "fn">) => fn.countAll().as("total");

/** Requests, approvals and unread notes. */
export async function countWaiting(view: View, person: Person): Promise<number> {
  const { sql } = view;
  const { principalId } = person;
  const readUpTo = await notesReadUpTo(view, person);
  const counts = await Promise.all([
    sql
      .selectFrom("grants")
      .select(total)
      .where("recipientId", "=", principalId)
      .where("status", "=", "pending")
      .execute(),
    sql.selectFrom("approvals").select(total).where("ownerId", "=", principalId).execute(),
    selectNotes(view, person).select(total).where("position", ">", readUpTo).execute(),
  ]);
  return counts.flat().reduce((sum, row) => sum + Number(row.total), 0);
}
