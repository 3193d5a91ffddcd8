import { serveRoute } from "../../base/serve-route.js";
import { identityRoutes } from "../../protocol/routes/identity.js";
import type { Api } from "../api.js";

export function serveIdentity(api: Api): void {
  serveRoute(api, identityRoutes.whoami, ({ context }) => context.get("caller"));
}
