import { serveRoute } from "../../base/serve-route.js";
import { auditRoutes } from "../../protocol/routes/audit.js";
import type { Api } from "../api.js";
import type { Plane } from "../plane.js";
import { listAudit } from "./list.js";

export function serveAudit(api: Api, plane: Plane): void {
  serveRoute(api, auditRoutes.list, ({ context, query }) => listAudit(plane.view(), context.get("caller"), query()));
}
