import { setMaxListeners } from "node:events";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { type Clock, SECOND, systemClock } from "../base/clock.js";
import { silentLog } from "../base/log.js";
import { within } from "../base/waker.js";
import { HELPER_CAPABILITY_PREFIX } from "../protocol/local-helper.js";
import { AskDesk } from "./asks/desk.js";
import { LiveAsks } from "./asks/live.js";
import { startAskSender } from "./asks/sender.js";
import { runChecks } from "./checks.js";
import type { BridgeContext } from "./context.js";
import { startHelper } from "./helper/server.js";
import { Inbox } from "./inbox.js";
import { limitsOf } from "./limits.js";
import { Connection } from "./link/connection.js";
import { runLink } from "./link/link.js";
import { localApp } from "./local-api/app.js";
import { listenLocally } from "./local-api/listener.js";
import type { Bridge, BridgeOptions } from "./options.js";
import { Outbox } from "./outbox/sender.js";
import { startApprovalExpirer } from "./owner/approval-expirer.js";
import { ProjectDesk } from "./projects/desk.js";
import { startSharePublisher } from "./projects/publisher.js";
import { openSpool } from "./spool/open.js";
import { startRetention } from "./spool/retention.js";
import { bridgeStatus } from "./status.js";
import { Scheduler } from "./turns/scheduler.js";
import { Slots } from "./turns/slots.js";

/** What is not sent in this time stays in the spool for the next run. */
const FAREWELL = 2 * SECOND;
/** Longer than an adapter has to stop a turn. Past it the spool cannot be written, and the next run reports the turn. */
const TURNS_END = 15 * SECOND;

async function sayFarewell({ connection, transport }: BridgeContext, outbox: Outbox): Promise<void> {
  if (!connection.online || !connection.route) return;
  await outbox.flush();
  // Presence runs out by itself within a minute.
  await transport.heartbeat(connection.route.endpoint_id, "offline").catch(() => {});
}

/** Resolves once the spool and the local API are open. The server need not be up. */
export async function startBridge(
  options: BridgeOptions,
  clock: Clock = systemClock,
  { ownsProcess = false } = {},
): Promise<Bridge> {
  const { transport, adapter, log = silentLog, serverUrl } = options;
  const limits = limitsOf(options);
  const file = resolve(options.spool);
  const spool = await openSpool(file);
  const closing = new AbortController();
  const { signal } = closing;
  setMaxListeners(0, signal);
  const connection = new Connection();
  const tellOwner = (title: string, body: string): void => {
    log.info(`${title}. ${body}`);
    options.notify?.(title, body);
  };
  const privacy = { home: homedir(), protectedPaths: [file, ...(options.protectedPaths ?? [])] };
  const context: BridgeContext = {
    spool,
    transport,
    adapter,
    connection,
    limits,
    privacy,
    clock,
    log,
    tellOwner,
    signal,
  };

  const slots = new Slots(limits.sessions);
  const live = new LiveAsks(spool);
  const asks = new AskDesk(context, live);
  const scheduler = new Scheduler(context, slots);
  const projects = new ProjectDesk(context);
  const outbox = new Outbox(context);
  let closeLocalApi: () => void;
  try {
    await scheduler.start();
    await projects.endLastRun();
    startSharePublisher(context);
    startApprovalExpirer(context);
    startRetention(context);
    await startAskSender(context);
    await outbox.start();
    closeLocalApi = await listenLocally(
      file,
      (tokens) =>
        localApp(tokens, {
          context,
          asks,
          projects,
          status: () => bridgeStatus(context, { spool: file, server: serverUrl, workspace: options.workspace }),
          check: () => runChecks(context, scheduler),
        }),
      ownsProcess,
    );
  } catch (error) {
    closing.abort();
    await scheduler.stop();
    await spool.close();
    throw error;
  }
  const { localHelper } = options;
  const helperPort =
    localHelper && serverUrl && (await startHelper(context, projects, { ...localHelper, consoleUrl: serverUrl }));
  const capabilities = helperPort ? [`${HELPER_CAPABILITY_PREFIX}${helperPort}`] : [];
  void runLink(context, {
    server: serverUrl ?? "",
    capabilities,
    receive: new Inbox(context, { live, slots, projects }).receive,
  });

  async function stop(): Promise<void> {
    await within(clock, TURNS_END, scheduler.stop());
    await within(clock, FAREWELL, sayFarewell(context, outbox));
    closeLocalApi();
    closing.abort();
    try {
      await adapter.close?.();
    } finally {
      await spool.close();
    }
  }

  let stopped: Promise<void> | undefined;
  const settle = (): void => {};
  return {
    ready: connection.whenOnline(signal).then(settle, settle),
    ask: (input) => asks.create(input),
    watch: (id) => asks.watch(id, signal),
    cancel: (id) => asks.cancel(id),
    stop: () => (stopped ??= stop()),
  };
}
