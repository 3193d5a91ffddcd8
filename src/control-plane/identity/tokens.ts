import { MINUTE } from "../../base/clock.js";
import { newSecret, sha256 } from "../../base/ids.js";
import type { IssuedCredential } from "../../protocol/identity.js";
import { audit } from "../audit/record.js";
import type { Caller, Tx } from "../plane.js";
import { getPerson } from "./people.js";

const ROTATION_GRACE = 10 * MINUTE;

/** The prefix lets a secret scanner know it, and keeps a leading dash off the command line. */
export function newToken(): string {
  return `ccd_${newSecret()}`;
}

export async function issueToken(
  tx: Tx,
  { principalId, deviceId }: Caller,
  awaitsFirstUse = 0,
): Promise<IssuedCredential> {
  const token = newToken();
  await tx.sql
    .insertInto("tokens")
    .values({ hash: sha256(token), deviceId, createdAt: tx.now, awaitsFirstUse })
    .execute();
  return { token, principalId, deviceId, handle: (await getPerson(tx, principalId)).handle };
}

export async function rotateToken(tx: Tx, caller: Caller): Promise<IssuedCredential> {
  const { deviceId } = caller;
  // The answer to an earlier rotation was lost, or its token would have been used by now.
  await tx.sql.deleteFrom("tokens").where("deviceId", "=", deviceId).where("awaitsFirstUse", "=", 1).execute();
  await tx.sql
    .updateTable("tokens")
    .set({ replacedAt: tx.now + ROTATION_GRACE })
    .where("deviceId", "=", deviceId)
    .where("replacedAt", "is", null)
    .execute();
  await audit(tx, caller, "device.token_rotated", { type: "device", id: deviceId });
  return issueToken(tx, caller, 1);
}

export async function completeRotation(tx: Tx, deviceId: string, hash: string): Promise<void> {
  const tokens = tx.sql.updateTable("tokens").where("deviceId", "=", deviceId);
  const used = tokens.set({ awaitsFirstUse: 0 }).where("hash", "=", hash).where("awaitsFirstUse", "=", 1);
  if ((await used.executeTakeFirstOrThrow()).numUpdatedRows === 0n) return;
  await tokens.set({ replacedAt: tx.now }).where("replacedAt", ">", tx.now).execute();
}
