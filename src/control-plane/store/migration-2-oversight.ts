import type { Migration } from "../../db/migrate.js";
import { createTables, KEY, NUMBER, OPTIONAL_TEXT, TEXT } from "./ddl.js";

export const createOversight: Migration = (db, ddl) =>
  createTables(db, ddl, {
    shares: {
      serial: "position",
      columns: {
        id: TEXT,
        endpointId: TEXT,
        ownerPrincipalId: TEXT,
        name: TEXT,
        preset: TEXT,
        peerPrincipalId: TEXT,
        peerDeviceId: TEXT,
      },
      indexes: [["endpointId"], ["ownerPrincipalId"], ["peerPrincipalId"]],
    },
    approvals: {
      columns: {
        messageId: KEY,
        id: TEXT,
        ownerId: TEXT,
        kind: TEXT,
        question: OPTIONAL_TEXT,
        createdAt: NUMBER,
        expiresAt: NUMBER,
      },
      indexes: [["ownerId", "createdAt"]],
    },
  });
