import { iso } from "../../base/clock.js";
import type { DefaultRoute, RouteInput } from "../../protocol/endpoints.js";
import { CcdError } from "../../protocol/errors.js";
import { audit } from "../audit/record.js";
import type { Caller, Person, Tx, View } from "../plane.js";
import { findSession, isAvailable, ownedOpenSession, requireInbound } from "./sessions.js";

export async function findDefaultRoute(view: View, principalId: string): Promise<DefaultRoute | undefined> {
  const row = await view.sql
    .selectFrom("defaultRoutes")
    .selectAll()
    .where("principalId", "=", principalId)
    .executeTakeFirst();
  if (!row) return undefined;
  const available = isAvailable(await findSession(view, row.sessionHandle), view.now);
  return { endpointId: row.endpointId, sessionHandle: row.sessionHandle, updatedAt: iso(row.updatedAt), available };
}

export async function requireDefaultRoute(view: View, principalId: string, status?: number): Promise<DefaultRoute> {
  const route = await findDefaultRoute(view, principalId);
  if (route) return route;
  throw new CcdError("no_default_route", "No bridge has published a default route for you.", {
    status,
    next: "ccd start",
  });
}

export async function setDefaultRoute(tx: Tx, caller: Caller, route: RouteInput): Promise<DefaultRoute> {
  const session = await ownedOpenSession(tx, caller, route);
  requireInbound(session);
  const columns = { ...route, updatedAt: tx.now };
  await tx.sql
    .insertInto("defaultRoutes")
    .values({ principalId: caller.principalId, ...columns })
    .onConflict((conflict) => conflict.column("principalId").doUpdateSet(columns))
    .execute();
  await audit(tx, caller, "default_route.set", { type: "principal", id: caller.principalId }, route);
  return { ...route, updatedAt: iso(tx.now), available: isAvailable(session, tx.now) };
}

export async function clearDefaultRoute(tx: Tx, person: Person): Promise<void> {
  await tx.sql.deleteFrom("defaultRoutes").where("principalId", "=", person.principalId).execute();
  await audit(tx, person, "default_route.cleared", { type: "principal", id: person.principalId });
}
