import { Hono } from "hono";
import { sendEvents } from "../../base/event-stream.js";
import { sha256 } from "../../base/ids.js";
import { answerErrors, type NodeEnv, serveRoute } from "../../base/serve-route.js";
import { CcdError, messageOf } from "../../protocol/errors.js";
import { askRoutes } from "../../protocol/local-api/asks.js";
import {
  type BridgeStatus,
  bridgeRoutes,
  type Check,
  type RunFile,
  type Scope,
} from "../../protocol/local-api/bridge.js";
import type { AskDesk } from "../asks/desk.js";
import type { BridgeContext } from "../context.js";
import type { ProjectDesk } from "../projects/desk.js";
import { serveOwnerRoutes } from "./owner-routes.js";

interface LocalEnv extends NodeEnv {
  Variables: { scope: Scope };
}
export type LocalApp = Hono<LocalEnv>;

export interface LocalServices {
  context: BridgeContext;
  asks: AskDesk;
  projects: ProjectDesk;
  status(): Promise<BridgeStatus>;
  check(): Promise<Check[]>;
}

/** What any front end may do, one that a model drives included. */
function serveAgentRoutes(app: LocalApp, { asks, status }: LocalServices): void {
  serveRoute(app, bridgeRoutes.status, status);
  serveRoute(app, askRoutes.create, ({ body }) => asks.create(body()));
  serveRoute(app, askRoutes.get, ({ param }) => asks.get(param("id")));
  serveRoute(app, askRoutes.cancel, ({ param }) => asks.cancel(param("id")));
  serveRoute(app, askRoutes.history, ({ query }) => asks.history(query()));
  serveRoute(app, askRoutes.byPrefix, ({ query }) => asks.byPrefix(query()));
  serveRoute(app, askRoutes.uncollected, ({ query }) => asks.uncollected(query().conversation));
  serveRoute(app, askRoutes.collect, ({ body }) => asks.collect(body()));
  serveRoute(app, askRoutes.watch, ({ param, context }) =>
    sendEvents(context.env.outgoing, (signal) => asks.watch(param("id"), signal)),
  );
}

export function localApp(tokens: RunFile["tokens"], services: LocalServices): LocalApp {
  const app: LocalApp = new Hono();
  // Compared as hashes, so that timing says nothing about a token.
  const scopes = new Map<string, Scope>([
    [sha256(`Bearer ${tokens.owner}`), "owner"],
    [sha256(`Bearer ${tokens.agent}`), "agent"],
  ]);
  answerErrors(app, (error) => services.context.log.warn(`A local request failed: ${messageOf(error)}`));
  app.use((context, next) => {
    const scope = scopes.get(sha256(context.req.header("authorization") ?? ""));
    if (!scope) throw new CcdError("unauthorized", "The token is not one of this bridge's run.");
    context.set("scope", scope);
    return next();
  });
  serveAgentRoutes(app, services);

  // Every route from here on is the owner's alone, so a new one is closed to models unless it is moved above.
  app.use((context, next) => {
    if (context.get("scope") !== "owner") throw new CcdError("forbidden", "Only the owner may do that.");
    return next();
  });
  serveOwnerRoutes(app, services);
  return app;
}
