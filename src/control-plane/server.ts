import { type Clock, systemClock } from "../base/clock.js";
import { type Log, silentLog } from "../base/log.js";
import { isLoopback } from "../base/loopback.js";
import { CcdError } from "../protocol/errors.js";
import { createApp } from "./app.js";
import { ExpiryTimer } from "./grants/expiry-timer.js";
import { HeldRequests } from "./held-requests.js";
import { chooseSampleUsers, type SampleTokens, type SampleUser, storeSampleUsers } from "./identity/sample-users.js";
import { listen } from "./listen.js";
import { Plane } from "./plane.js";
import { openStore } from "./store/open-store.js";

export interface ControlPlaneOptions {
  /** The SQLite file. It is created if it is missing. */
  db: string;
  /** Default 127.0.0.1. */
  host?: string;
  /** Default 7790. 0 takes any free port. */
  port?: number;
  clock?: Clock;
  log?: Log;
  /** The longest a grant lasts from its acceptance, extensions included. Default 1440. */
  maxGrantMinutes?: number;
  /** How long a request waits for its answer. Default 1440. */
  requestMinutes?: number;
  /** Gives each sample user without a token in `sampleTokens` a random one, good until the server stops. */
  sampleUsers?: boolean;
  sampleTokens?: SampleTokens;
}

export interface ControlPlane {
  url: string;
  /** Those who have a token. */
  sampleUsers: SampleUser[];
  close(): Promise<void>;
}

export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { host = "127.0.0.1", port = 7790, clock = systemClock, log = silentLog } = options;
  const { maxGrantMinutes = 1440, requestMinutes = 1440 } = options;
  const sampleUsers = chooseSampleUsers(options.sampleTokens ?? {}, options.sampleUsers ?? false);
  const admitsSampleUsers = sampleUsers.length > 0;
  if (admitsSampleUsers && !isLoopback(host)) {
    throw new CcdError("invalid_request", `Sample users are for this machine alone, and ${host} reaches beyond it.`, {
      next: "Listen on 127.0.0.1, or drop --sample-users and CCD_TOKEN_A, CCD_TOKEN_B and CCD_TOKEN_C.",
    });
  }

  const database = await openStore(options.db);
  const plane = new Plane(database, clock, log, { maxGrantMinutes, requestMinutes, admitsSampleUsers });
  const expiry = new ExpiryTimer(plane);
  const held = new HeldRequests(plane.notifier);
  let stopListening: (() => Promise<void>) | undefined;
  let closing: Promise<void> | undefined;
  async function shutDown(): Promise<void> {
    held.close();
    expiry.stop();
    await stopListening?.();
    await database.close();
  }

  try {
    // The port comes first: a second server that cannot have it must leave the first one's tokens alone.
    const listener = await listen(createApp(plane, expiry, held), { host, port });
    stopListening = listener.close;
    if (admitsSampleUsers) await plane.write((tx) => storeSampleUsers(tx, sampleUsers));
    await expiry.catchUp();
    return { url: listener.url, sampleUsers, close: () => (closing ??= shutDown()) };
  } catch (error) {
    await shutDown();
    throw error;
  }
}
