import { Agent } from "undici";
import { readRunFile } from "../base/run-file.js";
import { CcdError } from "../protocol/errors.js";
import type { Scope } from "../protocol/local-api/bridge.js";
import { ApiClient } from "./api-client.js";

/** A client of the local API of the bridge that runs on `spool`. It is good for that run of the bridge only. */
export function bridgeClient(spool: string, scope: Scope): ApiClient {
  const notRunning = (cause?: unknown): CcdError =>
    new CcdError("bridge_not_running", `No bridge is running on ${spool}.`, {
      next: "Start it with `ccd start`, giving both commands the same --spool.",
      cause,
    });
  const run = readRunFile(spool);
  if (!run) throw notRunning();
  return new ApiClient({
    baseUrl: "http://bridge.localhost",
    dispatcher: new Agent({ connect: { socketPath: run.socket } }),
    token: () => run.tokens[scope],
    unreachable: notRunning,
  });
}
