import type { Kysely } from "kysely";
import { createIndexes } from "./ddl.js";

export async function addLateAnswers<Tables>(db: Kysely<Tables>): Promise<void> {
  const asks = db.schema.alterTable("asks");
  await asks.addColumn("conversation", "text").execute();
  await asks.addColumn("collected_at", "integer").execute();
  await createIndexes(db, [["asks", "conversation", "collected_at"]]);
}
