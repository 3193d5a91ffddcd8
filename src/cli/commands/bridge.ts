import { dirname, resolve } from "node:path";
import type { Command } from "commander";
import { SECOND } from "../../base/clock.js";
import { startBridge } from "../../bridge/bridge.js";
import { HttpMessageTransport } from "../../client/http-transport.js";
import { CcdError } from "../../protocol/errors.js";
import { bridgeRoutes } from "../../protocol/local-api/bridge.js";
import { createAdapter } from "../../runtimes/create-adapter.js";
import { addBridgeFlags, type BridgeFlags } from "../bridge-flags.js";
import { runtimeName } from "../checks.js";
import type { Cli } from "../context.js";
import { stopSignal, timedLog, untilAborted } from "../foreground.js";
import { installSkillForBridge } from "../integration/skill.js";
import { stateFolder } from "../paths.js";

const HELPER_PORT = 43177;

async function announce(cli: Cli): Promise<void> {
  const status = await cli.bridge.call(bridgeRoutes.status);
  const { route, server } = status;
  cli.show(status, [
    `The bridge is ready: ${route?.principalId} on ${route?.deviceId}, at ${server}, with ${runtimeName(status)}.`,
    `Endpoint ${route?.endpointId}, session ${route?.sessionHandle}. Ctrl-C stops it.`,
  ]);
}

async function run(cli: Cli, flags: BridgeFlags): Promise<void> {
  if (!flags.adapter) {
    throw new CcdError("invalid_request", "Say which runtime answers.", {
      next: "Add --adapter claude-code or --adapter codex. --adapter fake only echoes, and needs no model.",
    });
  }
  const stopped = untilAborted(stopSignal());
  const { spool, account } = cli;
  const log = timedLog();
  const transport = new HttpMessageTransport({
    baseUrl: account.server,
    token: account.token(),
    allowHttp: account.allowHttp,
  });
  const adapter = await createAdapter(flags.adapter, {
    stateFolder: `${spool}.runtime`,
    env: process.env,
    claudePath: flags.claudePath || undefined,
    codexPath: flags.codexPath || undefined,
    model: flags.model,
    fakeDelayMs: flags.fakeDelay,
    fakeLogFile: flags.fakeLog,
    requireSandbox: flags.requireSandbox,
    // A turn that waits for its owner keeps its process, but not its session.
    maxProcesses: flags.sessions && flags.sessions + 4,
    log,
  });
  const bridge = await startBridge({
    spool,
    transport,
    adapter,
    sessions: flags.sessions,
    turnTimeoutMs: flags.turnTimeout && flags.turnTimeout * SECOND,
    approvalTimeoutMs: flags.approvalTimeout && flags.approvalTimeout * SECOND,
    turnsPerHour: flags.turnsPerHour,
    tokensPerDay: flags.tokensPerDay,
    workspace: resolve(flags.workspace ?? "."),
    protectedPaths: [dirname(stateFolder())],
    localHelper:
      flags.localHelper === false ? undefined : { port: flags.localHelperPort ?? HELPER_PORT, env: process.env },
    serverUrl: account.server,
    log,
  });
  if (flags.adapter !== "fake" && flags.skill !== false) installSkillForBridge(flags.adapter, log);
  try {
    if (await Promise.race([bridge.ready.then(() => true), stopped])) await announce(cli);
    await stopped;
  } finally {
    await bridge.stop();
    await transport.close();
  }
  log.info("The bridge has stopped.");
}

export function define(command: Command, cli: Cli): void {
  addBridgeFlags(command).action((flags: BridgeFlags) => run(cli, flags));
}
