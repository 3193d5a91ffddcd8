import type { Migration } from "../../db/migrate.js";
import { createTables, KEY, NUMBER, OPTIONAL_NUMBER, OPTIONAL_TEXT, TEXT } from "./ddl.js";

export const addOnboarding: Migration = async (db, ddl) => {
  await db.schema.alterTable("tokens").addColumn("replacedAt", "bigint").execute();
  await db.schema
    .alterTable("tokens")
    .addColumn("awaitsFirstUse", "integer", (column) => column.notNull().defaultTo(0))
    .execute();
  await db.schema.createIndex("tokens_replacedAt").on("tokens").column("replacedAt").execute();
  await db.schema.createIndex("principals_sample").on("principals").column("sample").execute();
  await db.schema.createIndex("teams_createdAt").on("teams").column("createdAt").execute();
  await createTables(db, ddl, {
    noteMarks: { columns: { principalId: KEY, readUpTo: NUMBER } },
    cards: { columns: { principalId: KEY, json: TEXT } },
    invites: {
      columns: {
        hash: KEY,
        teamId: TEXT,
        handle: OPTIONAL_TEXT,
        displayName: OPTIONAL_TEXT,
        role: TEXT,
        recoversId: OPTIONAL_TEXT,
        issuerId: OPTIONAL_TEXT,
        expiresAt: NUMBER,
      },
      indexes: [["teamId", "handle"], ["expiresAt"]],
    },
    browserSecrets: {
      columns: { hash: KEY, kind: TEXT, principalId: TEXT, deviceId: OPTIONAL_TEXT, expiresAt: NUMBER },
      indexes: [["principalId"], ["expiresAt"]],
    },
    deviceRequests: {
      columns: {
        hash: KEY,
        userCodeHash: TEXT,
        deviceName: TEXT,
        runtime: OPTIONAL_TEXT,
        status: TEXT,
        deviceId: OPTIONAL_TEXT,
        polledAt: OPTIONAL_NUMBER,
        expiresAt: NUMBER,
      },
      unique: [["userCodeHash"]],
      indexes: [["expiresAt"]],
    },
    relationships: {
      columns: { id: KEY, ownerId: TEXT, requesterId: TEXT, requesterDeviceId: TEXT, createdAt: NUMBER },
      unique: [["ownerId", "requesterDeviceId"]],
      indexes: [["requesterId"]],
    },
    blocks: { columns: { ownerId: TEXT, blockedId: TEXT, createdAt: NUMBER }, unique: [["ownerId", "blockedId"]] },
  });
};
