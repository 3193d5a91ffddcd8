import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** A folder that is removed after the test. Clean-ups run in reverse, so whatever uses it is closed first. */
export function tempFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "ccd-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}
