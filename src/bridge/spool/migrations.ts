import type { Migration } from "../../db/migrate.js";
import { createMessaging } from "./migrations/messaging.js";

export const spoolMigrations: readonly Migration[] = [createMessaging];
