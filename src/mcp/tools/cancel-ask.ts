import * as z from "zod";
import { askRoutes } from "../../protocol/local-api/asks.js";
import { replyOf, replySchema, ticketSchema } from "../reply.js";
import type { Toolbox } from "../toolbox.js";

export function addCancelAsk(tools: Toolbox): void {
  tools.add("cancel_ask", {
    title: "Cancel an ask",
    description:
      "Withdraw an ask of yours, and stop the teammate's agent working on it. One that is over stays as it is.",
    annotations: { readOnlyHint: false, idempotentHint: true },
    input: z.strictObject({ ticket: ticketSchema }),
    output: replySchema,
    async run({ ticket }, call) {
      const { id } = await call.ownAsk(ticket);
      return replyOf(
        call.reports(await call.withBridge((bridge) => bridge.call(askRoutes.cancel, { params: { id } }))),
      );
    },
  });
}
