import type * as z from "zod";
import { type RouteRequest, serveRoute } from "../base/serve-route.js";
import type { Route } from "../protocol/route.js";
import type { Api, ApiEnv } from "./api.js";
import { requireUnrevoked } from "./identity/authenticate.js";
import type { Caller, Plane, Tx, View } from "./plane.js";

type Binder<Scope> = <Path extends string, Query extends z.ZodObject, Body extends z.ZodType, Result extends z.ZodType>(
  route: Route<Path, Query, Body, Result>,
  rule: (
    scope: Scope,
    caller: Caller,
    request: RouteRequest<ApiEnv, Path, z.output<Query>, z.output<Body>>,
  ) => Promise<z.output<Result> | Response>,
) => void;

/** Serves routes that are one rule each, run in a write or on committed data. */
export function ruleServer(api: Api, plane: Plane): { reads: Binder<View>; writes: Binder<Tx> } {
  return {
    reads: (route, rule) =>
      serveRoute(api, route, (request) => rule(plane.view(), request.context.get("caller"), request)),
    writes: (route, rule) =>
      serveRoute(api, route, (request) =>
        plane.write(async (tx) => {
          const caller = request.context.get("caller");
          await requireUnrevoked(tx, caller);
          return rule(tx, caller, request);
        }),
      ),
  };
}
