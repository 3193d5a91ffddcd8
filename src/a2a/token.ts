import { existsSync, readFileSync } from "node:fs";
import { newSecret } from "../base/ids.js";
import { writePrivateFile } from "../base/private-file.js";
import { CcdError } from "../protocol/errors.js";

/** The gateway's bearer token. It is made once and kept, so that clients need no new settings after a restart. */
export function gatewayToken(file: string): string {
  if (!existsSync(file)) writePrivateFile(file, `${newSecret()}\n`);
  const token = readFileSync(file, "utf8").trim();
  if (/^[\w.~+/=-]{32,}$/.test(token)) return token;
  throw new CcdError("invalid_request", `${file} does not hold a token of 32 or more letters and digits.`, {
    next: "Delete it, and a new one is made.",
  });
}
