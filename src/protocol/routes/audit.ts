import * as z from "zod";
import { auditRowSchema } from "../audit.js";
import { name, paging } from "../fields.js";
import type { Route } from "../route.js";

export const auditRoutes = {
  list: {
    method: "GET",
    path: "/audit",
    summary: "The caller's own actions, or everything about one of their grants",
    query: paging.extend({ commSessionId: name.optional() }),
    result: z.array(auditRowSchema),
  },
} as const satisfies Record<string, Route>;
