import { serveRoute } from "../../base/serve-route.js";
import { bridgeRoutes } from "../../protocol/local-api/bridge.js";
import { oversightRoutes } from "../../protocol/local-api/oversight.js";
import { projectRoutes } from "../../protocol/local-api/projects.js";
import { decide, pendingApprovals } from "../owner/approval-desk.js";
import { localAudit } from "../owner/audit.js";
import { listChanges, undoAsk } from "../owner/changes.js";
import { setPaused } from "../owner/pause.js";
import { usageReport } from "../owner/usage.js";
import type { LocalApp, LocalServices } from "./app.js";

export function serveOwnerRoutes(app: LocalApp, { context, projects, check }: LocalServices): void {
  serveRoute(app, bridgeRoutes.check, check);

  serveRoute(app, projectRoutes.allow, ({ body }) => {
    const { principalId, deviceId, ...access } = body();
    return projects.allow(projects.termsOf({ principalId, deviceId }, access));
  });
  serveRoute(app, projectRoutes.acceptWithAccess, async ({ param, body }) => {
    const { access, mode } = body();
    const request = await context.transport.getGrant(param("id"));
    return projects.accept(request, projects.termsOf(request.requester, access, { grantId: request.id, mode }), mode);
  });
  serveRoute(app, projectRoutes.list, ({ query }) => projects.list(query().all ?? false));
  serveRoute(app, projectRoutes.revoke, ({ param }) => projects.revoke(param("id")));
  serveRoute(app, projectRoutes.preview, ({ query }) => projects.preview(query().folder));

  serveRoute(app, oversightRoutes.approvals, () => pendingApprovals(context));
  serveRoute(app, oversightRoutes.approve, ({ param, body }) =>
    decide(context, param("id"), { state: "approved", words: body().answer }),
  );
  serveRoute(app, oversightRoutes.reject, ({ param, body }) =>
    decide(context, param("id"), { state: "rejected", words: body().note }),
  );
  serveRoute(app, oversightRoutes.changes, ({ query }) => listChanges(context, query()));
  serveRoute(app, oversightRoutes.undo, ({ param }) => undoAsk(context, param("id")));
  serveRoute(app, oversightRoutes.audit, ({ query }) => localAudit(context, query()));
  serveRoute(app, oversightRoutes.usage, () => usageReport(context));
  serveRoute(app, oversightRoutes.setPaused, ({ body }) => setPaused(context, body().paused));
}
