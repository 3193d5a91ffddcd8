import type { Caller, Tx } from "../plane.js";

/** Takes a revoked device's endpoints out of every route. */
export async function retireEndpoints({ sql }: Tx, { principalId, deviceId }: Caller): Promise<void> {
  const ids = sql.selectFrom("endpoints").select("id").where("deviceId", "=", deviceId);
  await sql
    .updateTable("endpoints")
    .set({ retired: 1, presence: "offline" })
    .where("deviceId", "=", deviceId)
    .execute();
  await sql.updateTable("sessions").set({ state: "closed", allowInbound: 0 }).where("endpointId", "in", ids).execute();
  await sql.deleteFrom("shares").where("endpointId", "in", ids).execute();
  await sql.deleteFrom("defaultRoutes").where("principalId", "=", principalId).where("endpointId", "in", ids).execute();
}
