import type { Kysely } from "kysely";
import type { Ddl } from "../../../db/migrate.js";
import { createIndexes, key, required, unique } from "./ddl.js";

export async function createProjects<Tables>(db: Kysely<Tables>, ddl: Ddl): Promise<void> {
  const turns = db.schema.alterTable("turns");
  await turns.addColumn("project_id", "text").execute();
  for (const column of ["started_at", "tokens", "redactions"]) await turns.addColumn(column, "integer").execute();
  await db.schema.createTable("flags").addColumn("name", "text", key).execute();
  await db.schema
    .createTable("project_grants")
    .addColumn("seq", ...ddl.serialKey)
    .addColumn("id", "text", unique)
    .addColumn("peer_principal", "text", required)
    .addColumn("peer_device", "text", required)
    .addColumn("preset", "text", required)
    .addColumn("folder", "text")
    .addColumn("scope", "text", required)
    .addColumn("ask_before_write", "integer", required)
    .addColumn("review_replies", "integer", required)
    .addColumn("live_context", "integer", required)
    .addColumn("grant_id", "text")
    .addColumn("created_at", "integer", required)
    .addColumn("ended_at", "integer")
    .addColumn("end_reason", "text")
    .execute();
  await db.schema
    .createTable("approvals")
    .addColumn("seq", ...ddl.serialKey)
    .addColumn("id", "text", unique)
    .addColumn("message_id", "text", required)
    .addColumn("kind", "text", required)
    .addColumn("subject", "text", required)
    .addColumn("state", "text", required)
    .addColumn("created_at", "integer", required)
    .addColumn("deadline", "integer", required)
    .execute();
  await db.schema
    .createTable("tool_calls")
    .addColumn("seq", ...ddl.serialKey)
    .addColumn("message_id", "text", required)
    .addColumn("entry", "text", required)
    .addColumn("created_at", "integer", required)
    .execute();
  await db.schema
    .createTable("changes")
    .addColumn("seq", ...ddl.serialKey)
    .addColumn("message_id", "text", required)
    .addColumn("folder", "text", required)
    .addColumn("path", "text", required)
    .addColumn("before", "text")
    .addColumn("after", "text", required)
    .addColumn("created_at", "integer", required)
    .addColumn("undone_at", "integer")
    .execute();
  await createIndexes(db, [
    ["turns", "peer_principal", "started_at"],
    ["turns", "started_at"],
    ["project_grants", "ended_at", "peer_principal", "peer_device"],
    ["approvals", "state", "deadline"],
    ["approvals", "message_id"],
    ["tool_calls", "message_id"],
    ["changes", "message_id"],
  ]);
}
