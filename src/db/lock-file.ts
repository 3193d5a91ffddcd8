import { chmodSync } from "node:fs";
import { dirname } from "node:path";
import { makePrivateFolder } from "../base/private-file.js";
import { messageOf } from "../protocol/errors.js";
import { connectSqlite } from "./sqlite-connection.js";

/**
 * Takes an exclusive lock, and returns what releases it, or undefined when it is held. SQLite's is a lock of the
 * operating system on every platform, so it ends with its process and never goes stale.
 */
export function lockFile(file: string): (() => void) | undefined {
  makePrivateFolder(dirname(file));
  const connection = connectSqlite(file);
  try {
    chmodSync(file, 0o600);
    connection.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    connection.close();
    if (messageOf(error).includes("locked")) return undefined;
    throw error;
  }
  return () => {
    if (connection.isOpen) connection.close();
  };
}
