import type { Kysely } from "kysely";
import type { Ddl } from "../../../db/migrate.js";
import { createIndexes, key, required, unique } from "./ddl.js";

export async function createMessaging<Tables>(db: Kysely<Tables>, ddl: Ddl): Promise<void> {
  await db.schema
    .createTable("registration")
    .addColumn("server", "text", required)
    .addColumn("principal_id", "text", required)
    .addColumn("device_id", "text", required)
    .addColumn("endpoint_id", "text", required)
    .addColumn("session_handle", "text", required)
    .addColumn("cursor", "integer", required)
    .execute();
  await db.schema
    .createTable("grants")
    .addColumn("id", "text", key)
    .addColumn("status", "text", required)
    .addColumn("deadline", "integer")
    .addColumn("requester", "text")
    .execute();
  await db.schema
    .createTable("turns")
    .addColumn("seq", ...ddl.serialKey)
    .addColumn("message_id", "text", unique)
    .addColumn("turn_id", "text", required)
    .addColumn("grant_id", "text", required)
    .addColumn("peer_principal", "text", required)
    .addColumn("peer_device", "text", required)
    .addColumn("envelope", "text", required)
    .addColumn("state", "text", required)
    .addColumn("reason", "text")
    .addColumn("reply", "text")
    .addColumn("created_at", "integer", required)
    .addColumn("ended_at", "integer")
    .execute();
  await db.schema
    .createTable("conversations")
    .addColumn("id", "text", key)
    .addColumn("peer_principal", "text", required)
    .addColumn("peer_device", "text", required)
    .addColumn("access", "text", required)
    .addColumn("resume_token", "text")
    .addUniqueConstraint("one_conversation_each", ["peer_principal", "peer_device", "access"])
    .execute();
  await db.schema
    .createTable("asks")
    .addColumn("seq", ...ddl.serialKey)
    .addColumn("id", "text", unique)
    .addColumn("peer", "text", required)
    .addColumn("input", "text", required)
    .addColumn("state", "text", required)
    .addColumn("grant_id", "text")
    .addColumn("message_id", "text")
    .addColumn("waiting_for", "text")
    .addColumn("reason", "text")
    .addColumn("reply", "text")
    .addColumn("created_at", "integer", required)
    .addColumn("ended_at", "integer")
    .execute();
  await db.schema
    .createTable("stray_replies")
    .addColumn("message_id", "text", key)
    .addColumn("reply_to", "text", required)
    .addColumn("grant_id", "text", required)
    .addColumn("peer", "text", required)
    .addColumn("payload", "text", required)
    .addColumn("created_at", "integer", required)
    .execute();
  await db.schema
    .createTable("outbox")
    .addColumn("seq", ...ddl.serialKey)
    .addColumn("grant_id", "text", required)
    .addColumn("operation", "text", required)
    .execute();
  await createIndexes(db, [
    ["grants", "deadline"],
    ["turns", "state", "peer_principal", "peer_device"],
    ["turns", "grant_id", "state"],
    ["turns", "peer_principal"],
    ["asks", "state", "peer"],
    ["asks", "grant_id", "state"],
    ["asks", "message_id"],
    ["asks", "peer"],
    ["asks", "ended_at"],
    ["turns", "ended_at"],
    ["stray_replies", "reply_to"],
    ["stray_replies", "created_at"],
    ["outbox", "grant_id"],
  ]);
}
