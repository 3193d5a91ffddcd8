import { resolve } from "node:path";
import type { ApiClient } from "../client/api-client.js";
import { bridgeClient } from "../client/bridge-client.js";
import { serverClient } from "../client/server-client.js";
import type { CcdError } from "../protocol/errors.js";
import { Account, type AccountFlags } from "./account.js";
import { commandLine } from "./command-line.js";
import { print, printJson } from "./output.js";
import { defaultSpool } from "./paths.js";

interface GlobalFlags extends AccountFlags {
  spool?: string;
  json?: boolean;
}

/** What every command gets: the global flags, the two clients, and the way to print a result. */
export class Cli {
  readonly #flags: () => GlobalFlags;
  #account: Account | undefined;
  #server: ApiClient | undefined;
  #bridge: ApiClient | undefined;

  /** The flags are not parsed until the command has been defined. */
  constructor(flags: () => GlobalFlags) {
    this.#flags = flags;
  }

  get json(): boolean {
    return this.#flags().json === true;
  }

  get spool(): string {
    return resolve(this.#flags().spool ?? defaultSpool());
  }

  get account(): Account {
    this.#account ??= new Account(this.spool, this.#flags());
    return this.#account;
  }

  get server(): ApiClient {
    const { account } = this;
    this.#server ??= serverClient({ baseUrl: account.server, token: account.token(), allowHttp: account.allowHttp });
    return this.#server;
  }

  get bridge(): ApiClient {
    this.#bridge ??= bridgeClient(this.spool, "owner");
    return this.#bridge;
  }

  /** Prints `value` with --json, and otherwise `lines`. */
  show(value: unknown, lines: string[]): void {
    if (this.json) printJson(value);
    else print(...lines);
  }

  /** The same, but a pipe also gets `value`: for the commands that scripts read without passing --json. */
  showWire(value: unknown, lines: string[]): void {
    if (process.stdout.isTTY) this.show(value, lines);
    else printJson(value);
  }

  /** A command to suggest, for the same spool and server as this one. It never shows a token. */
  command(...words: string[]): string {
    const { server } = this.#flags();
    return commandLine(...words, ...(server === undefined ? [] : ["--server", server]), ...this.#spoolFlag());
  }

  /** A better remedy than the error's own, where only the command line knows it. */
  remedyFor({ code }: CcdError): string | undefined {
    if (code === "unauthorized") return "Pass this device's token with --token, or in CCD_TOKEN.";
    if (code === "bridge_not_running" || code === "no_default_route") {
      return `Start your bridge: ${this.command("bridge", "--adapter", "claude-code")}`;
    }
    return undefined;
  }

  #spoolFlag(): string[] {
    return this.spool === defaultSpool() ? [] : ["--spool", this.spool];
  }
}
