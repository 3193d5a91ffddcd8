import * as z from "zod";
import { name, noContent, paging } from "../fields.js";
import {
  consentModeSchema,
  grantRequestSchema,
  grantSchema,
  offerInputSchema,
  offerSchema,
  reachableTargetSchema,
} from "../grants.js";
import type { Route } from "../route.js";
import { GRANT_STATUSES } from "../states.js";

export const grantRoutes = {
  createOffer: {
    method: "POST",
    path: "/target-offers",
    summary: "Offer one session to one person",
    body: offerInputSchema,
    result: offerSchema,
    status: 201,
  },
  revokeOffer: {
    method: "POST",
    path: "/target-offers/:id/revoke",
    summary: "Withdraw an offer. Grants already made stay active",
    result: noContent,
    status: 204,
  },
  listTargets: {
    method: "GET",
    path: "/targets",
    summary: "The ways to reach a person",
    query: z.object({ personId: name }),
    result: z.array(reachableTargetSchema),
  },
  request: {
    method: "POST",
    path: "/comm-sessions",
    summary: "Request a grant. A repeat returns the request that is pending",
    body: grantRequestSchema,
    result: grantSchema,
    status: 201,
  },
  list: {
    method: "GET",
    path: "/comm-sessions",
    summary: "The caller's grants, in either role",
    query: paging.extend({ status: z.enum(GRANT_STATUSES).optional() }),
    result: z.array(grantSchema),
  },
  get: { method: "GET", path: "/comm-sessions/:id", summary: "One grant", result: grantSchema },
  accept: {
    method: "POST",
    path: "/comm-sessions/:id/accept",
    summary: "Accept a request, freezing its route",
    body: z.object({ mode: consentModeSchema.optional() }),
    result: grantSchema,
  },
  decline: {
    method: "POST",
    path: "/comm-sessions/:id/decline",
    summary: "Decline a request",
    result: noContent,
    status: 204,
  },
  revoke: {
    method: "POST",
    path: "/comm-sessions/:id/revoke",
    summary: "End a grant or withdraw a request, as either party",
    result: noContent,
    status: 204,
  },
} as const satisfies Record<string, Route>;
