import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { newId } from "../../base/ids.js";
import { connectSqlite } from "../../db/sqlite-connection.js";
import { CcdError } from "../../protocol/errors.js";
import { isPostgresUrl, openExistingStore } from "../store/open-store.js";

/**
 * Bridges go on reading after a backup is made. A restored server counts from far beyond where any can have got to,
 * or a bridge would skip new events under cursors that it has seen before.
 */
const CURSOR_LEAP = 1_000_000_000;

/** Writes one consistent, owner-only file that `ccd serve` can use as it is. A running server is not held up. */
export async function backUp(db: string, target: string): Promise<void> {
  if (isPostgresUrl(db)) {
    throw new CcdError("invalid_request", "This backs up SQLite.", { next: "For PostgreSQL, use pg_dump." });
  }
  if (existsSync(target)) {
    throw new CcdError("invalid_request", `${target} exists, and is left as it is.`, { next: "Name a new file." });
  }
  await (await openExistingStore(db)).close();
  const draft = `${target}.${newId("draft")}`;
  try {
    writeFileSync(draft, "", { mode: 0o600, flag: "wx" });
    const source = connectSqlite(db);
    source.exec("PRAGMA busy_timeout = 5000");
    source.prepare("VACUUM INTO ?").run(draft);
    source.close();
    // This commit also takes the whole file to disk.
    const copy = connectSqlite(draft);
    copy.prepare('UPDATE endpoints SET "lastCursor" = "lastCursor" + ?').run(CURSOR_LEAP);
    copy.close();
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}
