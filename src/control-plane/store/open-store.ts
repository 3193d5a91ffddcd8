import type { Database } from "../../db/database.js";
import { openSqlite } from "../../db/sqlite.js";
import { createMessaging } from "./migration-1-messaging.js";
import { createOversight } from "./migration-2-oversight.js";
import { addOnboarding } from "./migration-3-onboarding.js";
import type { Tables } from "./tables.js";

/** "ccdP" */
const APPLICATION_ID = 0x63636450;

export function openStore(file: string): Promise<Database<Tables>> {
  return openSqlite(file, {
    label: "server database",
    applicationId: APPLICATION_ID,
    migrations: [createMessaging, createOversight, addOnboarding],
  });
}
