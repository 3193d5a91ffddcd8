import type * as z from "zod";
import { inertLine } from "../../base/terminal-text.js";
import { CcdError } from "../../protocol/errors.js";
import type { ConsentMode, Grant } from "../../protocol/grants.js";
import type { ProjectGrant } from "../../protocol/local-api/projects.js";
import type { helperRoutes } from "../../protocol/local-helper.js";
import type { BridgeContext } from "../context.js";
import type { ProjectDesk } from "../projects/desk.js";
import type { Terms } from "../projects/store.js";
import { meaningOf } from "../projects/view.js";

const ACCEPTED_FOR: Record<ConsentMode, string> = {
  once: "for one ask",
  timed: "until it expires",
  always: "until you revoke it",
};

/** A name is its holder's choice, so it gets no room to pose as the dialog's own words. */
function plainName(name: string): string {
  return name.slice(0, 40).replace(/[^\p{L}\p{N} _.-]/gu, "?");
}

function question(
  { handle, principalId, deviceName, deviceId }: Grant["requester"],
  terms: Terms,
  mode?: ConsentMode,
): string {
  const lines = [
    "The ccd console asks to give a teammate access on this computer.",
    "",
    `Person: ${handle ? `@${plainName(handle)}` : plainName(principalId)}`,
    `Device: ${plainName(deviceName ?? "")} (${plainName(deviceId)})`,
    `Access: ${terms.preset}`,
    `Folder: ${terms.folder ?? "none"}`,
    "",
    ...meaningOf(terms),
    ...(mode ? [`This also accepts their connection request ${ACCEPTED_FOR[mode]}.`] : []),
  ];
  return lines.map(inertLine).join("\n");
}

/** The page only proposes. The peer comes from the server, and exactly what the owner confirms is recorded. */
export async function shareOnConfirmation(
  { transport, connection }: BridgeContext,
  projects: ProjectDesk,
  { grantId, mode, ...access }: z.output<typeof helperRoutes.share.body>,
  confirm: (question: string) => Promise<unknown>,
): Promise<ProjectGrant> {
  const grant = await transport.getGrant(grantId);
  const { principalId, endpointId = connection.route?.endpoint_id } = grant.recipient;
  if (principalId !== connection.route?.principal_id || endpointId !== connection.route.endpoint_id) {
    throw new CcdError("wrong_target", "That connection does not lead to the bridge on this computer.");
  }
  const terms = projects.termsOf(grant.requester, access, { grantId, mode: mode ?? grant.mode });
  await confirm(question(grant.requester, terms, mode));
  return mode ? (await projects.accept(grant, terms, mode)).projectGrant : projects.allow(terms);
}
