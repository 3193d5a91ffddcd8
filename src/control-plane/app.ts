import { Hono } from "hono";
import { answerErrors, type NodeEnv } from "../base/serve-route.js";
import { API_PREFIX } from "../protocol/route.js";
import type { ApiEnv } from "./api.js";
import { serveAudit } from "./audit/routes.js";
import { serveEndpoints } from "./endpoints/routes.js";
import { serveEnrolment } from "./enrolment/routes.js";
import { serveEvents } from "./events/routes.js";
import type { ExpiryTimer } from "./grants/expiry-timer.js";
import { serveGrants } from "./grants/routes.js";
import type { HeldRequests } from "./held-requests.js";
import { authenticate } from "./identity/authenticate.js";
import { serveIdentity } from "./identity/routes.js";
import { serveMessages } from "./messages/routes.js";
import { serveOperations } from "./operations/routes.js";
import { serveOversight } from "./oversight/routes.js";
import type { Plane } from "./plane.js";
import { serveTeams } from "./teams/routes.js";

/** Web pages come from outside, because they build on the control plane and not the other way round. */
export type Pages = (
  plane: Plane,
  held: HeldRequests,
) => {
  fetch(request: Request, env: NodeEnv["Bindings"]): Response | Promise<Response>;
};

export function createApp(plane: Plane, expiry: ExpiryTimer, held: HeldRequests, pages?: Pages): Hono<NodeEnv> {
  const api = new Hono<ApiEnv>();
  api.use(async (context, next) => {
    const caller = await authenticate(plane, context.env.incoming.headers.authorization, plane.addressOf(context));
    plane.limits.requests.spend(caller.deviceId);
    context.set("caller", caller);
    // Hono would run a HEAD as a GET, and reading events marks them dispatched.
    if (context.env.incoming.method === "HEAD") return context.notFound();
    await expiry.catchUp();
    return next();
  });
  serveIdentity(api, plane);
  serveTeams(api, plane);
  serveEndpoints(api, plane);
  serveGrants(api, plane);
  serveMessages(api, plane, held);
  serveEvents(api, plane, held);
  serveOversight(api, plane);
  serveAudit(api, plane);
  api.all("*", (context) => context.notFound());

  const app = new Hono<NodeEnv>();
  answerErrors(app, plane.report);
  serveOperations(app, plane, held);
  app.get("/openapi.json", async (context) => context.json((await import("./openapi.js")).openApiDocument));
  app.route(API_PREFIX, api);
  serveEnrolment(app, plane);
  const site = pages?.(plane, held);
  if (site) {
    app.all("*", async (context) => {
      await expiry.catchUp();
      return site.fetch(context.req.raw, context.env);
    });
  }
  return app;
}
