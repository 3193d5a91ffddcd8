import { grantRoutes as routes } from "../../protocol/routes/grants.js";
import { relationshipRoutes } from "../../protocol/routes/relationships.js";
import type { Api } from "../api.js";
import type { Plane } from "../plane.js";
import { ruleServer } from "../serve-rule.js";
import { block, listBlocked, unblock } from "./blocks.js";
import { acceptGrant, declineGrant, revokeGrant } from "./decide.js";
import { createOffer, listTargets, revokeOffer } from "./offers.js";
import { getGrant, listGrants } from "./read.js";
import { listRelationships, revokeRelationship } from "./relationships.js";
import { requestGrant } from "./request.js";

export function serveGrants(api: Api, plane: Plane): void {
  const { reads, writes } = ruleServer(api, plane);
  writes(routes.createOffer, (tx, caller, { body }) => createOffer(tx, caller, body()));
  writes(routes.revokeOffer, (tx, caller, { param }) => revokeOffer(tx, caller, param("id")));
  reads(routes.listTargets, (view, caller, { query }) => listTargets(view, caller, query().personId));
  writes(routes.request, (tx, caller, { body }) => requestGrant(tx, caller, body()));
  reads(routes.list, (view, caller, { query }) => listGrants(view, caller, query()));
  reads(routes.get, (view, caller, { param }) => getGrant(view, caller, param("id")));
  writes(routes.accept, (tx, caller, { param, body }) => acceptGrant(tx, caller, param("id"), body().mode));
  writes(routes.decline, (tx, caller, { param }) => declineGrant(tx, caller, param("id")));
  writes(routes.revoke, (tx, caller, { param }) => revokeGrant(tx, caller, param("id")));

  reads(relationshipRoutes.list, listRelationships);
  writes(relationshipRoutes.revoke, (tx, caller, { param }) => revokeRelationship(tx, caller, param("id")));
  reads(relationshipRoutes.listBlocked, listBlocked);
  writes(relationshipRoutes.block, (tx, caller, { param }) => block(tx, caller, param("person")));
  writes(relationshipRoutes.unblock, (tx, caller, { param }) => unblock(tx, caller, param("person")));
}
