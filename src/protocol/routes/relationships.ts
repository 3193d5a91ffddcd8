import * as z from "zod";
import { noContent } from "../fields.js";
import { personSchema } from "../identity.js";
import { relationshipSchema } from "../relationships.js";
import type { Route } from "../route.js";

/** `:person` is a handle or a principal id. */
export const relationshipRoutes = {
  list: {
    method: "GET",
    path: "/relationships",
    summary: "The caller's relationships, in either role",
    result: z.array(relationshipSchema),
  },
  revoke: {
    method: "POST",
    path: "/relationships/:id/revoke",
    summary: "End a relationship and the grants that it issued, as either party",
    result: noContent,
    status: 204,
  },
  listBlocked: {
    method: "GET",
    path: "/blocks",
    summary: "Whom the caller has blocked",
    result: z.array(personSchema),
  },
  block: {
    method: "PUT",
    path: "/blocks/:person",
    summary: "End every grant and relationship with a person, and refuse their requests and notes",
    result: noContent,
    status: 204,
  },
  unblock: {
    method: "DELETE",
    path: "/blocks/:person",
    summary: "Let a person ask again",
    result: noContent,
    status: 204,
  },
} as const satisfies Record<string, Route>;
