import { endpointRoutes as routes } from "../../protocol/routes/endpoints.js";
import type { Api } from "../api.js";
import type { Plane } from "../plane.js";
import { ruleServer } from "../serve-rule.js";
import { clearDefaultRoute, requireDefaultRoute, setDefaultRoute } from "./default-route.js";
import { heartbeat, probe, registerEndpoint } from "./endpoints.js";
import { registerSession, updateSession } from "./sessions.js";

export function serveEndpoints(api: Api, plane: Plane): void {
  const { reads, writes } = ruleServer(api, plane);
  writes(routes.register, (tx, caller, { body }) => registerEndpoint(tx, caller, body()));
  writes(routes.heartbeat, (tx, caller, { param, body }) => heartbeat(tx, caller, param("id"), body().presence));
  writes(routes.probe, (tx, caller, { param, body }) => probe(tx, caller, param("id"), body().nonce));
  writes(routes.registerSession, (tx, caller, { param, body }) => registerSession(tx, caller, param("id"), body()));
  writes(routes.updateSession, (tx, caller, { param, body }) =>
    updateSession(tx, caller, { endpointId: param("id"), sessionHandle: param("handle") }, body()),
  );
  writes(routes.closeSession, async (tx, caller, { param }) => {
    const address = { endpointId: param("id"), sessionHandle: param("handle") };
    await updateSession(tx, caller, address, { state: "closed", allowInbound: false });
  });
  writes(routes.setDefaultRoute, (tx, caller, { body }) => setDefaultRoute(tx, caller, body()));
  reads(routes.getDefaultRoute, (view, caller) => requireDefaultRoute(view, caller.principalId));
  writes(routes.clearDefaultRoute, clearDefaultRoute);
}
