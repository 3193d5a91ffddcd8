import { isRefusal } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import { type BridgeContext, retrying } from "../context.js";
import { Lanes } from "../lanes.js";
import { TOPIC } from "../spool/topics.js";
import { activeProjects, nameOf } from "./store.js";

async function publish({ spool, transport, connection, signal, log }: BridgeContext): Promise<boolean> {
  const route = await connection.whenOnline(signal);
  if (!route.extended) return false;
  const shares = (await activeProjects(spool.read)).flatMap((project) => {
    const name = nameOf(project)?.slice(0, LIMITS.nameLength).toWellFormed();
    const { id, preset, peer_principal: peerPrincipalId, peer_device: peerDeviceId } = project;
    return name === undefined ? [] : { id, name, preset, peerPrincipalId, peerDeviceId };
  });
  await transport.publishShares?.(route.endpoint_id, shares).catch((error: unknown) => {
    if (!isRefusal(error)) throw error;
    log.warn(`The server refused the list of shared projects: ${error.message}`);
  });
  return false;
}

/** Keeps the server's copy of what is shared current, so that each peer can see their own part of it. */
export function startSharePublisher(context: BridgeContext): void {
  const lane = new Lanes(() => publish(context), retrying(context, "Publishing shared projects"));
  context.spool.notifier.subscribe(TOPIC.projects, () => lane.wake(""));
  context.connection.onChange(() => lane.wake(""));
}
