import type { Supervision } from "../base/backoff.js";
import type { Clock } from "../base/clock.js";
import type { Log } from "../base/log.js";
import { messageOf } from "../protocol/errors.js";
import type { MessageTransport } from "../protocol/transport.js";
import type { RuntimeAdapter } from "../runtimes/adapter.js";
import type { Limits } from "./limits.js";
import type { Connection } from "./link/connection.js";
import type { Spool } from "./spool/tables.js";

/** What the parts of a running bridge share. They meet through the spool's tables and topics, not by calls. */
export interface BridgeContext {
  spool: Spool;
  transport: MessageTransport;
  adapter: RuntimeAdapter;
  connection: Connection;
  limits: Limits;
  /** What is never shared, whatever folder the owner names. */
  privacy: { home: string; protectedPaths: string[] };
  clock: Clock;
  log: Log;
  /** Gets the owner's attention, in the log and on the desktop. */
  tellOwner(title: string, body: string): void;
  /** Aborts when the bridge closes. */
  signal: AbortSignal;
}

/** Retries under the bridge's clock, and logs a failure once for as long as it repeats. */
export function retrying(context: BridgeContext, what: string, signal: AbortSignal = context.signal): Supervision {
  let last: string | undefined;
  return {
    clock: context.clock,
    signal,
    onError(error) {
      const line = `${what} failed, and will be tried again: ${messageOf(error)}`;
      if (line !== last) context.log.warn(line);
      last = line;
    },
  };
}
