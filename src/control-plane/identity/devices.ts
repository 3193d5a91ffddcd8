import { iso, optionalIso } from "../../base/clock.js";
import { newId } from "../../base/ids.js";
import { CcdError } from "../../protocol/errors.js";
import type { Device } from "../../protocol/identity.js";
import { audit } from "../audit/record.js";
import { retireEndpoints } from "../endpoints/retire.js";
import { sever } from "../grants/sever.js";
import type { Caller, Person, Tx, View } from "../plane.js";
import { TOPIC } from "../topics.js";

export async function addDevice(tx: Tx, person: Person, name: string): Promise<Caller> {
  const { principalId } = person;
  const id = newId("dev");
  await tx.sql.insertInto("devices").values({ id, principalId, name, createdAt: tx.now }).execute();
  await audit(tx, person, "device.added", { type: "device", id }, { name });
  return { principalId, deviceId: id };
}

export async function listDevices({ sql }: View, viewer: Person & Partial<Caller>): Promise<Device[]> {
  const rows = await sql
    .selectFrom("devices")
    .selectAll()
    .select((eb) =>
      eb
        .selectFrom("endpoints")
        .select(({ fn }) => fn.max("lastSeenAt").as("newest"))
        .whereRef("deviceId", "=", "devices.id")
        .as("lastSeenAt"),
    )
    .where("principalId", "=", viewer.principalId)
    .where("revokedAt", "is", null)
    .orderBy("createdAt")
    .execute();
  return rows.map(({ id, name, createdAt, lastSeenAt }) => ({
    deviceId: id,
    name,
    createdAt: iso(createdAt),
    lastSeenAt: optionalIso(lastSeenAt),
    current: id === viewer.deviceId,
  }));
}

export async function revokeDevice(tx: Tx, actor: Person, { principalId, deviceId }: Caller): Promise<void> {
  const { numUpdatedRows } = await tx.sql
    .updateTable("devices")
    .set({ revokedAt: tx.now })
    .where("id", "=", deviceId)
    .where("principalId", "=", principalId)
    .where("revokedAt", "is", null)
    .executeTakeFirstOrThrow();
  if (numUpdatedRows === 0n)
    throw new CcdError("not_found", "You have no device with that id.", { next: "ccd devices list" });
  await sever(tx, actor, principalId, (tie) => tie.deviceIds.includes(deviceId));
  await retireEndpoints(tx, { principalId, deviceId });
  await tx.sql
    .deleteFrom("browserSecrets")
    .where("principalId", "=", principalId)
    .where("deviceId", "=", deviceId)
    .execute();
  await audit(tx, actor, "device.revoked", { type: "device", id: deviceId });
  tx.notify(TOPIC.deviceCutOff, deviceId);
}

/** Ends everything through which a person could act or be reached. */
export async function revokeAllAccess(tx: Tx, actor: Person, principalId: string): Promise<void> {
  await sever(tx, actor, principalId, () => true);
  for (const { deviceId } of await listDevices(tx, { principalId }))
    await revokeDevice(tx, actor, { principalId, deviceId });
  await tx.sql.deleteFrom("browserSecrets").where("principalId", "=", principalId).execute();
}
