import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { Option } from "commander";
import { consolePages } from "../../console/pages.js";
import type { Tls } from "../../control-plane/listen.js";
import { startControlPlane } from "../../control-plane/server.js";
import { CcdError, messageOf } from "../../protocol/errors.js";
import type { Link } from "../../protocol/identity.js";
import { commandLine } from "../command-line.js";
import type { Cli } from "../context.js";
import { wholeNumber } from "../flags.js";
import { stopSignal, timedLog, untilAborted } from "../foreground.js";
import { when } from "../output.js";
import { stateFolder } from "../paths.js";
import { sampleUserLines } from "../sample-users.js";

interface Flags {
  port: number;
  host: string;
  db?: string;
  publicUrl?: string;
  tlsCert?: string;
  tlsKey?: string;
  sampleUsers?: boolean;
  maxGrantMinutes?: number;
  requestMinutes?: number;
}

function readTls({ tlsCert, tlsKey }: Flags): Tls | undefined {
  if (!tlsCert && !tlsKey) return undefined;
  if (!tlsCert || !tlsKey) {
    throw new CcdError("invalid_request", "--tls-cert and --tls-key go together.", { next: "Give both, or neither." });
  }
  try {
    return { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) };
  } catch (error) {
    throw new CcdError("invalid_request", `A TLS file cannot be read: ${messageOf(error)}`);
  }
}

function firstAdminLines({ url, expiresAt }: Link): string[] {
  return [
    "",
    `Nobody has joined yet. This link makes you the first admin. It works once, and expires ${when(expiresAt)}:`,
    `  ${url}`,
    "Open it in a browser, or run this in your project's folder (--handle NAME picks your handle):",
    `  ${commandLine("onboard", "--runtime", "claude-code", "--invite", url)}`,
  ];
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
    publicUrl: flags.publicUrl || undefined,
    tls: readTls(flags),
    pages: consolePages,
    log: timedLog(),
    maxGrantMinutes: flags.maxGrantMinutes,
    requestMinutes: flags.requestMinutes,
    sampleUsers: flags.sampleUsers,
    sampleTokens: { a: env.CCD_TOKEN_A || undefined, b: env.CCD_TOKEN_B || undefined, c: env.CCD_TOKEN_C || undefined },
  });
  const { url, publicUrl, firstAdminLink } = server;
  const sampleUsers = flags.sampleUsers ? server.sampleUsers : [];
  cli.show({ url, publicUrl, db, sampleUsers, firstAdminLink }, [
    `The ccd server is listening on ${url}`,
    ...(publicUrl === url ? [] : [`People reach it at ${publicUrl}`]),
    `Its database is ${db}. Ctrl-C stops it.`,
    ...(firstAdminLink ? firstAdminLines(firstAdminLink) : []),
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
    .addOption(new Option("--public-url <url>", "where people reach it; the base of every link").env("CCD_PUBLIC_URL"))
    .addOption(new Option("--tls-cert <file>", "serve HTTPS with this PEM certificate").env("CCD_TLS_CERT"))
    .addOption(new Option("--tls-key <file>", "its PEM key").env("CCD_TLS_KEY"))
    .option("--sample-users", "make three users to try it with, and print their tokens; loopback only")
    .option("--max-grant-minutes <minutes>", "the longest that a grant may last (default: 1440)", wholeNumber(1))
    .option("--request-minutes <minutes>", "how long a request waits for an answer (default: 1440)", wholeNumber(1))
    .action((flags: Flags) => serve(cli, flags));
}
