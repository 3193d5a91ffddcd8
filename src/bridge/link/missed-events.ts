import { DAY } from "../../base/clock.js";
import { hasCode } from "../../protocol/errors.js";
import type { GrantStatus } from "../../protocol/states.js";
import { endAsk } from "../asks/store.js";
import type { BridgeContext } from "../context.js";
import { endGrant } from "../grants.js";
import { activeProjects, endProjects } from "../projects/store.js";
import { dropConversations } from "../turns/conversations.js";

const SHORTEST_RETENTION = DAY;

async function statusOf({ transport }: BridgeContext, grantId: string): Promise<GrantStatus> {
  try {
    return (await transport.getGrant(grantId)).status;
  } catch (error) {
    if (hasCode(error, "not_found")) return "expired";
    throw error;
  }
}

/** The server has deleted events that this spool never read. A revoke may have been among them, so it assumes one. */
export async function recoverFromMissedEvents(context: BridgeContext): Promise<void> {
  const { spool } = context;
  const live = await spool.read
    .selectFrom("grants")
    .select("id")
    .where("status", "in", ["pending", "active"])
    .execute();
  for (const { id } of live) {
    const status = await statusOf(context, id);
    if (status !== "pending" && status !== "active") await spool.write((tx) => endGrant(context, tx, id, status));
  }
  await spool.write(async (tx) => {
    // It may have gone out with its receipt lost, and a server that has forgotten it would send it again.
    const now = context.clock.now();
    const unsure = tx.sql.selectFrom("asks").selectAll().where("state", "=", "sending");
    for (const ask of await unsure.where("created_at", "<", now - SHORTEST_RETENTION).execute()) {
      await endAsk(tx, ask, { now, reason: "message_expired" });
    }
    await dropConversations(tx, {});
    const givenWithConsent = (await activeProjects(tx.sql)).filter(({ grant_id }) => grant_id !== null);
    await endProjects(context, tx, givenWithConsent, "consent_ended");
  });
  context.tellOwner(
    "This bridge was away for longer than the server remembers",
    "Access that you gave while accepting a request has ended. See `ccd trusted-access list --all`.",
  );
}
