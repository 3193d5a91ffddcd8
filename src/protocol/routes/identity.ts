import { identitySchema } from "../identity.js";
import type { Route } from "../route.js";

export const identityRoutes = {
  whoami: { method: "GET", path: "/whoami", summary: "Who the token belongs to", result: identitySchema },
} as const satisfies Record<string, Route>;
