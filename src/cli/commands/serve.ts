import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { Option } from "commander";
import { isErrno } from "../../base/private-file.js";
import { startControlPlane } from "../../control-plane/server.js";
import { CcdError } from "../../protocol/errors.js";
import type { Cli } from "../context.js";
import { wholeNumber } from "../flags.js";
import { stopSignal, timedLog, untilAborted } from "../foreground.js";
import { stateFolder } from "../paths.js";
import { sampleUserLines } from "../sample-users.js";

interface Flags {
  port: number;
  host: string;
  db?: string;
  sampleUsers?: boolean;
  maxGrantMinutes?: number;
  requestMinutes?: number;
}

function explainListenFailure(error: unknown, { host, port }: Flags): unknown {
  if (isErrno(error, "EADDRINUSE")) {
    return new CcdError("already_running", `Another program is listening on ${host}:${port}.`, {
      next: "Stop it, or choose another port with --port.",
    });
  }
  if (isErrno(error, "EADDRNOTAVAIL", "ENOTFOUND", "EAI_AGAIN")) {
    return new CcdError("invalid_request", `${host} is not an address of this machine.`, { next: "Check --host." });
  }
  return error;
}

async function serve(cli: Cli, flags: Flags): Promise<void> {
  const stopped = untilAborted(stopSignal());
  const { env } = process;
  // Sample users get a database of their own, so that they never turn up in a real team.
  const db = resolve(flags.db || join(stateFolder(), flags.sampleUsers ? "sample.db" : "server.db"));
  const server = await startControlPlane({
    db,
    host: flags.host,
    port: flags.port,
    log: timedLog(),
    maxGrantMinutes: flags.maxGrantMinutes,
    requestMinutes: flags.requestMinutes,
    sampleUsers: flags.sampleUsers,
    sampleTokens: { a: env.CCD_TOKEN_A || undefined, b: env.CCD_TOKEN_B || undefined, c: env.CCD_TOKEN_C || undefined },
  }).catch((error: unknown) => {
    throw explainListenFailure(error, flags);
  });
  const { url } = server;
  const sampleUsers = flags.sampleUsers ? server.sampleUsers : [];
  cli.show({ url, db, sampleUsers }, [
    `The ccd server is listening on ${url}`,
    `Its database is ${db}. Ctrl-C stops it.`,
    ...sampleUserLines(sampleUsers, url, dirname(db)),
  ]);
  await stopped;
  await server.close();
}

export function define(command: Command, cli: Cli): void {
  const port = new Option("--port <port>", "the port; 0 picks a free one").argParser(wholeNumber(0, 65_535));
  command
    .addOption(port.env("CCD_PORT").default(7790))
    .addOption(new Option("--host <address>", "the address to listen on").env("CCD_HOST").default("127.0.0.1"))
    .addOption(new Option("--db <file>", "the database (default: ~/.aicoo/local-agent/server.db)").env("CCD_DB"))
    .option("--sample-users", "make three users to try it with, and print their tokens; loopback only")
    .option("--max-grant-minutes <minutes>", "the longest that a grant may last (default: 1440)", wholeNumber(1))
    .option("--request-minutes <minutes>", "how long a request waits for an answer (default: 1440)", wholeNumber(1))
    .action((flags: Flags) => serve(cli, flags));
}
