import type { Person, Tx, View } from "../plane.js";
import { TOPIC } from "../topics.js";
import { messageNotFound } from "./find.js";

export function selectNotes({ sql }: View, { principalId }: Person) {
  return sql.selectFrom("messages").where("recipientId", "=", principalId).where("targetKind", "=", "human_inbox");
}

/** The position of the newest note that the person has marked as read. */
export async function notesReadUpTo({ sql }: View, { principalId }: Person): Promise<number> {
  const mark = await sql
    .selectFrom("noteMarks")
    .select("readUpTo")
    .where("principalId", "=", principalId)
    .executeTakeFirst();
  return mark?.readUpTo ?? 0;
}

/** It names the newest note that the person saw, so one that arrived since stays unread. */
export async function markNotesRead(tx: Tx, person: Person, noteId: string): Promise<void> {
  const note = await selectNotes(tx, person).select("position").where("id", "=", noteId).executeTakeFirst();
  if (!note) throw messageNotFound();
  const readUpTo = Math.max(note.position, await notesReadUpTo(tx, person));
  await tx.sql
    .insertInto("noteMarks")
    .values({ principalId: person.principalId, readUpTo })
    .onConflict((conflict) => conflict.column("principalId").doUpdateSet({ readUpTo }))
    .execute();
  tx.notify(TOPIC.news(person.principalId));
}
