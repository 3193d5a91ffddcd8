import { createHash, randomBytes, randomUUID } from "node:crypto";

/** `prefix_` and 16 hex digits. `randomUUID` draws on cached entropy; the digits taken here are all random. */
export function newId(prefix: string): string {
  const uuid = randomUUID();
  return `${prefix}_${uuid.slice(0, 8)}${uuid.slice(-8)}`;
}

/** 256 random bits, safe in a URL or a header. */
export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
