import * as z from "zod";

/** One device of one person, as the control plane verified it. */
export interface Peer {
  principalId: string;
  deviceId: string;
}

export function peerOf(row: { peer_principal: string; peer_device: string }): Peer {
  return { principalId: row.peer_principal, deviceId: row.peer_device };
}

export function peerKey({ principalId, deviceId }: Peer): string {
  return JSON.stringify([principalId, deviceId]);
}

const keySchema = z.tuple([z.string(), z.string()]);

export function peerOfKey(key: string): Peer {
  const [principalId, deviceId] = keySchema.parse(JSON.parse(key));
  return { principalId, deviceId };
}
