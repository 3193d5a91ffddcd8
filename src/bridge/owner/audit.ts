import { iso } from "../../base/clock.js";
import { type AuditEntry, auditEntrySchema } from "../../protocol/local-api/oversight.js";
import { viewOfTurn } from "../asks/view.js";
import type { BridgeContext } from "../context.js";

const callSchema = auditEntrySchema.shape.calls.element;

export async function localAudit(
  { spool: { read } }: BridgeContext,
  { peer, limit = 20 }: { peer?: string; limit?: number },
): Promise<AuditEntry[]> {
  const asked = read.selectFrom("turns").where((where) => where.and({ peer_principal: peer }));
  const turns = await asked.selectAll().orderBy("seq", "desc").limit(limit).execute();
  return Promise.all(
    turns.reverse().map(async (turn) => {
      const calls = read.selectFrom("tool_calls").selectAll().where("message_id", "=", turn.message_id).orderBy("seq");
      return {
        ...viewOfTurn(turn),
        deviceId: turn.peer_device,
        projectGrantId: turn.project_id ?? undefined,
        redactions: turn.redactions ?? 0,
        calls: (await calls.execute()).map((call) =>
          callSchema.parse({ ...JSON.parse(call.entry), at: iso(call.created_at) }),
        ),
      };
    }),
  );
}
