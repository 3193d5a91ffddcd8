import { Hono } from "hono";
import { jsonResponse, type NodeEnv } from "../../base/serve-route.js";
import { DEVICE_FLOW, deviceFlowRoutes } from "../../protocol/device-flow.js";
import { hasCode } from "../../protocol/errors.js";
import { readForm } from "../form-body.js";
import type { Plane } from "../plane.js";
import { collectToken, startDeviceRequest } from "./device-requests.js";

const NO_STORE = { "cache-control": "no-store" };

function refusal(error: string, description?: string): Response {
  return jsonResponse({ error, error_description: description }, 400, NO_STORE);
}

/** The OAuth device flow (RFC 8628) and its metadata (RFC 8414), which have an error shape of their own. */
export function oauthRoutes(plane: Plane): Hono<NodeEnv> {
  const oauth = new Hono<NodeEnv>();
  oauth.onError((error) => {
    if (hasCode(error, "invalid_code")) return refusal("invalid_grant", error.message);
    if (hasCode(error, "invalid_request")) return refusal("invalid_request", error.message);
    throw error;
  });

  // An issuer with a path has its metadata at the well-known path followed by its own.
  oauth.get(`${DEVICE_FLOW.metadataPath}/*`, (context) => {
    const issuer = plane.settings.publicUrl;
    return context.json({
      issuer,
      device_authorization_endpoint: issuer + DEVICE_FLOW.authorizationPath,
      token_endpoint: issuer + DEVICE_FLOW.tokenPath,
      grant_types_supported: [DEVICE_FLOW.grantType],
      response_types_supported: [],
      token_endpoint_auth_methods_supported: ["none"],
    });
  });

  oauth.post(DEVICE_FLOW.authorizationPath, async (context) => {
    plane.limits.deviceRequests.spend(plane.addressOf(context));
    const { device_name = "Unnamed device", runtime = null } = await readForm(
      context.env.incoming,
      deviceFlowRoutes.authorize.body,
    );
    return jsonResponse(await plane.write((tx) => startDeviceRequest(tx, device_name, runtime)), 200, NO_STORE);
  });

  oauth.post(DEVICE_FLOW.tokenPath, async (context) => {
    const { grant_type, device_code } = await readForm(context.env.incoming, deviceFlowRoutes.token.body);
    if (grant_type !== DEVICE_FLOW.grantType) return refusal("unsupported_grant_type");
    if (!device_code) return refusal("invalid_request", "device_code is missing.");
    const result = await plane.write((tx) =>
      plane.limits.wrongCodes.guess(plane.addressOf(context), () => collectToken(tx, device_code)),
    );
    return typeof result === "string" ? refusal(result) : jsonResponse(result, 200, NO_STORE);
  });
  return oauth;
}
