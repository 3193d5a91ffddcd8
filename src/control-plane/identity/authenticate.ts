import { sha256 } from "../../base/ids.js";
import { CcdError } from "../../protocol/errors.js";
import type { Caller, Plane } from "../plane.js";

export async function authenticate(plane: Plane, authorization: string | undefined): Promise<Caller> {
  const token = authorization?.match(/^Bearer +(.+)$/i)?.[1];
  if (!token) throw new CcdError("unauthorized", "The request carries no token.");
  const row = await plane
    .view()
    .sql.selectFrom("tokens")
    .innerJoin("devices", "devices.id", "tokens.deviceId")
    .innerJoin("principals", "principals.id", "devices.principalId")
    .select(["deviceId", "principalId", "sample"])
    .where("hash", "=", sha256(token))
    .executeTakeFirst();
  if (!row || (row.sample && !plane.settings.admitsSampleUsers)) {
    throw new CcdError("unauthorized", "This server does not know the token.");
  }
  return { principalId: row.principalId, deviceId: row.deviceId };
}
