import { approvalRoutes, shareRoutes } from "../../protocol/routes/oversight.js";
import type { Api } from "../api.js";
import type { Plane } from "../plane.js";
import { ruleServer } from "../serve-rule.js";
import { listApprovals, relayVerdict } from "./approvals.js";
import { listShares, publishShares } from "./shares.js";

export function serveOversight(api: Api, plane: Plane): void {
  const { reads, writes } = ruleServer(api, plane);
  writes(shareRoutes.publish, (tx, caller, { param, body }) => publishShares(tx, caller, param("id"), body().shares));
  reads(shareRoutes.list, listShares);
  reads(approvalRoutes.list, listApprovals);
  writes(approvalRoutes.relay, (tx, caller, { param, body }) => relayVerdict(tx, caller, param("id"), body()));
}
