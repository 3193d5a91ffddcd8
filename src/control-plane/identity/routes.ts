import { identityRoutes as routes } from "../../protocol/routes/identity.js";
import type { Api } from "../api.js";
import { decideDeviceRequest, readDeviceRequest } from "../enrolment/device-requests.js";
import type { Plane } from "../plane.js";
import { ruleServer } from "../serve-rule.js";
import { createSignInLink } from "./browser-sessions.js";
import { listDevices, revokeDevice } from "./devices.js";
import { identityOf, resolvePerson } from "./people.js";
import { rotateToken } from "./tokens.js";

export function serveIdentity(api: Api, plane: Plane): void {
  const { reads, writes } = ruleServer(api, plane);
  const { wrongCodes } = plane.limits;
  reads(routes.whoami, identityOf);
  reads(routes.resolve, (view, caller, { query }) => resolvePerson(view, caller, query().name));
  writes(routes.logout, (tx, caller) => revokeDevice(tx, caller, caller));
  writes(routes.rotateToken, rotateToken);
  reads(routes.listDevices, listDevices);
  writes(routes.revokeDevice, (tx, caller, { param }) =>
    revokeDevice(tx, caller, { ...caller, deviceId: param("id") }),
  );
  reads(routes.getDeviceRequest, (view, caller, { param }) =>
    wrongCodes.guess(caller.principalId, () => readDeviceRequest(view, param("code"))),
  );
  writes(routes.approveDevice, (tx, caller, { param }) =>
    wrongCodes.guess(caller.principalId, () => decideDeviceRequest(tx, caller, param("code"), "approved")),
  );
  writes(routes.denyDevice, (tx, caller, { param }) =>
    wrongCodes.guess(caller.principalId, () => decideDeviceRequest(tx, caller, param("code"), "denied")),
  );
  writes(routes.createSignInLink, createSignInLink);
}
