import { sha256 } from "../../base/ids.js";
import { prepared } from "../../db/prepared.js";
import { CcdError } from "../../protocol/errors.js";
import type { Caller, Plane, View } from "../plane.js";
import type { Tables } from "../store/tables.js";
import { completeRotation } from "./tokens.js";

function unauthorized(message: string): CcdError {
  return new CcdError("unauthorized", message, { next: "ccd login" });
}

const REVOKED = "This device's credential was revoked.";

const holderOfToken = prepared<Tables, { hash: string }>()((sql, slot) =>
  sql
    .selectFrom("tokens")
    .innerJoin("devices", "devices.id", "tokens.deviceId")
    .innerJoin("principals", "principals.id", "devices.principalId")
    .select(["deviceId", "principalId", "sample", "revokedAt", "replacedAt", "awaitsFirstUse"])
    .where("hash", "=", slot("hash")),
);

const revocationOf = prepared<Tables, Caller>()((sql, slot) =>
  sql.selectFrom("devices").select("revokedAt").where("id", "=", slot("deviceId")),
);

export async function authenticate(plane: Plane, authorization: string | undefined, address: string): Promise<Caller> {
  const token = authorization?.match(/^Bearer +(.+)$/i)?.[1];
  if (!token) throw unauthorized("The request carries no token.");
  const { sql, now, settings } = plane.view();
  const hash = sha256(token);
  const [row] = await holderOfToken(sql, { hash });
  if (!row || (row.sample && !settings.admitsSampleUsers)) {
    // A good token is never refused for this: behind a proxy, everyone has the guesser's address.
    plane.limits.unknownTokens.spend(address);
    throw unauthorized("This server does not know the token.");
  }
  if (row.revokedAt !== null) throw unauthorized(REVOKED);
  if (row.replacedAt !== null && row.replacedAt <= now) throw unauthorized("The token was replaced by a newer one.");
  if (row.awaitsFirstUse) await plane.write((tx) => completeRotation(tx, row.deviceId, hash));
  return { principalId: row.principalId, deviceId: row.deviceId };
}

/** A request is authenticated before its body arrives, and its device may be revoked in between. */
export async function requireUnrevoked({ sql }: View, caller: Caller): Promise<void> {
  const [device] = await revocationOf(sql, caller);
  if (device?.revokedAt !== null) throw unauthorized(REVOKED);
}
