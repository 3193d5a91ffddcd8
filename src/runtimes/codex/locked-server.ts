import { sha256 } from "../../base/ids.js";
import type { Turn, TurnResult } from "../adapter.js";
import { failure, unlessAborted } from "../failure.js";
import type { Launcher } from "../process/launcher.js";
import { parseJson, RuntimeProcess } from "../process/runtime-process.js";
import { AppServer } from "./app-server.js";
import { catalogSchema, lockedCatalog } from "./lockdown.js";
import { loggedOut } from "./login.js";
import { writeLockedConfig } from "./private-home.js";
import { proveToolless, type Subject } from "./self-check.js";
import type { CodexSetup } from "./setup.js";
import type { Thread } from "./threads.js";

/** The self-checks that have passed or are running, by what they checked. */
export type Proofs = Map<string, Promise<void>>;

/** An app server that runs a turn only on a model for which the self-check has passed. */
export class LockedServer extends AppServer {
  readonly #subject: Subject;
  readonly #fingerprint: string;
  readonly #proofs: Proofs;

  static async start(launcher: Launcher, setup: CodexSetup, proofs: Proofs): Promise<LockedServer> {
    writeLockedConfig(setup.home, setup.config);
    const { stdout, stderr } = await RuntimeProcess.output(launcher.command(["debug", "models"]));
    const { data: models } = catalogSchema.safeParse(parseJson(stdout));
    if (models === undefined) {
      throw failure(
        "runtime_unavailable",
        `Codex did not list its models. ${stderr}`.trim(),
        "Run `codex debug models`.",
      );
    }
    const catalog = lockedCatalog(models);
    writeLockedConfig(setup.home, setup.config, catalog);
    return new LockedServer({ launcher, setup, catalog }, proofs);
  }

  private constructor(subject: Subject, proofs: Proofs) {
    super(subject.launcher.command(["app-server"]));
    this.#subject = subject;
    this.#fingerprint = `${subject.launcher.version} ${sha256(subject.catalog)}`;
    this.#proofs = proofs;
  }

  async answer(turn: Turn, openThread: () => Promise<Thread>): Promise<TurnResult> {
    const { setup } = this.#subject;
    const refusal = loggedOut(setup, await unlessAborted(this.loggedIn, turn.signal));
    if (refusal !== undefined) {
      this.reusable = false;
      throw failure("runtime_logged_out", refusal.detail, refusal.next);
    }
    const thread = await unlessAborted(openThread(), turn.signal);
    await unlessAborted(this.#prove(thread.model), turn.signal);
    return this.run(turn, thread.id);
  }

  #prove(model: string): Promise<void> {
    const key = `${this.#fingerprint} ${model}`;
    const proof =
      this.#proofs.get(key) ??
      proveToolless(this.#subject, model).catch((error: unknown) => {
        // The owner may mend it by installing another version, which only a new process runs.
        this.reusable = false;
        this.#proofs.delete(key);
        throw error;
      });
    this.#proofs.set(key, proof);
    return proof;
  }
}
