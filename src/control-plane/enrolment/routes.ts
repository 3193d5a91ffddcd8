import type { Hono } from "hono";
import { type NodeEnv, serveRoute } from "../../base/serve-route.js";
import { enrolmentRoutes } from "../../protocol/routes/identity.js";
import { addDevice } from "../identity/devices.js";
import { issueToken } from "../identity/tokens.js";
import type { Plane } from "../plane.js";
import { oauthRoutes } from "./oauth-routes.js";
import { redeemInvite } from "./redeem.js";

/** The two ways in for a device that has no token yet. */
export function serveEnrolment(app: Hono<NodeEnv>, plane: Plane): void {
  serveRoute(app, enrolmentRoutes.redeemInvite, ({ context, body }) => {
    const { code, deviceName, ...newcomer } = body();
    return plane.write(async (tx) => {
      const person = await plane.limits.wrongCodes.guess(plane.addressOf(context), () =>
        redeemInvite(tx, code, newcomer),
      );
      return issueToken(tx, await addDevice(tx, person, deviceName));
    });
  });
  app.route("/", oauthRoutes(plane));
}
