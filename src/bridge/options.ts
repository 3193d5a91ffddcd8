import type { Log } from "../base/log.js";
import type { Ask, AskInput, AskUpdate } from "../protocol/local-api/asks.js";
import type { MessageTransport } from "../protocol/transport.js";
import type { RuntimeAdapter } from "../runtimes/adapter.js";

export interface BridgeOptions {
  /** The file that holds this bridge's messages. It is created owner-only, and serves one bridge at a time. */
  spool: string;
  transport: MessageTransport;
  adapter: RuntimeAdapter;
  /** How many turns may run at once. Default 4. Further peers wait, and take turns. */
  sessions?: number;
  /** Default 10 minutes. A turn that takes longer is interrupted, and its ask fails with `turn_timeout`. */
  turnTimeoutMs?: number;
  /** How long the owner has before a timeout denies. Default 30 minutes for a write, and 12 hours otherwise. */
  approvalTimeoutMs?: number;
  /** For each peer. Default 60, and no limit with a fake adapter. 0 lifts it. */
  turnsPerHour?: number;
  /** For each peer, over 24 hours. Default 5,000,000, and no limit with a fake adapter. 0 lifts it. */
  tokensPerDay?: number;
  /** How long finished asks, their audit and their undo are kept. Default 90, and at least 2. */
  retentionDays?: number;
  /** The folder that `ccd` shares when the owner names none. It shares nothing by itself. */
  workspace?: string;
  /** Files and folders that no project grant opens, besides the spool and its side files. */
  protectedPaths?: string[];
  /**
   * Lets the web console at `serverUrl` open native dialogs, through this port on 127.0.0.1. Default: no listener.
   * `env` gives the dialogs their PATH and display.
   */
  localHelper?: { port: number; env: Record<string, string | undefined> };
  /** Names the control plane in `ccd status`. */
  serverUrl?: string;
  /** Default: silent. */
  log?: Log;
  /** Called for what the owner should see at once, such as a connection request. */
  notify?(title: string, body: string): void;
}

export interface Bridge {
  /** Resolves when the bridge is first registered and listening, or is stopped. An outage only delays it. */
  readonly ready: Promise<void>;
  /** Resolves once the ask is on disk. It is sent when there is consent, also after a restart. */
  ask(input: AskInput): Promise<Ask>;
  /** The ask as it stands, then each change and each piece of its reply. The last update is the ask that is over. */
  watch(id: string): AsyncIterable<AskUpdate>;
  cancel(id: string): Promise<Ask>;
  /** Ends running turns as `interrupted`, and closes the adapter and the spool. The transport stays the caller's. */
  stop(): Promise<void>;
}
