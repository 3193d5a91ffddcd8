import { hasCode } from "../../protocol/errors.js";
import { type Ask, askRoutes } from "../../protocol/local-api/asks.js";
import type { Cli } from "../context.js";

/** The ask that this spool's bridge knows by `id`. Undefined means a message id that only the server can explain. */
export async function findLocalAsk(cli: Cli, id: string): Promise<Ask | undefined> {
  try {
    return await cli.bridge.call(askRoutes.get, { params: { id } });
  } catch (error) {
    if (id.startsWith("msg_") && hasCode(error, "not_found", "bridge_not_running")) return undefined;
    throw error;
  }
}
