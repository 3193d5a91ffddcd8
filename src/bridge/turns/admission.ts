import { isRefusal } from "../../protocol/errors.js";
import type { BridgeContext } from "../context.js";
import type { Route } from "../link/connection.js";
import type { TurnRow } from "../spool/tables.js";
import { failed } from "./ending.js";
import { envelopeOf, type TurnEnding } from "./store.js";

/** After these the server has ended the ask itself, and has told the asker. */
function serverHasEndedIt(reason: string): boolean {
  return reason.startsWith("communication_session_") || ["delivery_terminal", "message_expired"].includes(reason);
}

/** Asks the control plane whether the turn may run now. Resolves to how it ends if not, and rejects when unsure. */
export async function validate(context: BridgeContext, route: Route, turn: TurnRow): Promise<TurnEnding | undefined> {
  const verdict = await context.transport
    .validateInjection({
      messageId: turn.message_id,
      communicationSessionId: turn.grant_id,
      endpointId: route.endpoint_id,
      sessionHandle: envelopeOf(turn).target.sessionHandle,
      turnId: turn.turn_id,
    })
    .catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
      return { valid: false, reason: error.code };
    });
  if (verdict.valid === true) return undefined;
  const { reason } = verdict;
  if (serverHasEndedIt(reason)) return { now: context.clock.now(), reason };
  // A spool that is gone had started it, and its result went with that spool.
  return failed(context, reason === "turn_already_claimed" ? "interrupted" : reason);
}
