import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { SECOND } from "../../base/clock.js";

export interface Command {
  argv: readonly [string, ...string[]];
  cwd: string;
  env: Readonly<Record<string, string>>;
}

const CLOSE_GRACE_MS = 2 * SECOND;
const ONE_OFF_LIMIT_MS = 30 * SECOND;
const STDERR_KEPT = 2000;

/**
 * Kills a process group when the pipe from this process closes, which the kernel sees to even after a SIGKILL.
 * A runtime that only loses its own standard input would carry on with its turn. Returns what closes the pipe.
 */
function guardGroup(leader: number): () => void {
  const script = 'read -r line; kill -s KILL -- "-$1"';
  const guard = spawn("/bin/sh", ["-c", script, "ccd-guard", String(leader)], {
    detached: true,
    env: {},
    stdio: ["pipe", "ignore", "ignore"],
  });
  guard.on("error", () => process.kill(-leader, "SIGKILL"));
  return () => guard.stdin.destroy();
}

export function parseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** A child that speaks JSON lines. Neither it nor its own children outlive this process. */
export class RuntimeProcess {
  /** Resolves once all that it printed has been read. True means exit code 0. */
  readonly exited: Promise<boolean>;
  readonly kill: () => void;
  readonly #child: ChildProcessWithoutNullStreams;
  #stderr = "";

  constructor({ argv: [file, ...args], cwd, env }: Command) {
    // Windows has no process groups. There, Node ends the children that are not detached when it dies.
    const grouped = process.platform !== "win32";
    const child = spawn(file, args, { cwd, env, detached: grouped, windowsHide: true });
    this.#child = child;
    this.kill = grouped && child.pid !== undefined ? guardGroup(child.pid) : () => child.kill("SIGKILL");
    const keep = (said: string): void => {
      this.#stderr = (this.#stderr + said).slice(-STDERR_KEPT);
    };
    child.stderr.setEncoding("utf8").on("data", keep);
    child.on("error", (error) => keep(error.message));
    // A write to a child that has died is reported through `exited`.
    child.stdin.on("error", () => {});
    child.on("exit", this.kill);
    this.exited = new Promise((resolve) => child.on("close", (code) => resolve(code === 0)));
  }

  /** The end of what it wrote to standard error. */
  get complaint(): string {
    return this.#stderr.trim();
  }

  /** Lines end at a line feed alone: `readline` would also cut at a Unicode separator inside a JSON string. */
  onMessage(receive: (message: unknown) => void): void {
    let partial = "";
    this.#child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      for (const line of lines) receive(parseJson(line));
    });
  }

  send(message: unknown): void {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Lets it save its conversation and leave, then kills it. */
  async close(graceMs = CLOSE_GRACE_MS): Promise<void> {
    this.#child.stdin.end();
    const grace = setTimeout(this.kill, graceMs);
    await this.exited;
    clearTimeout(grace);
  }

  /** Runs a command that prints something and ends. */
  static async output(command: Command): Promise<{ ok: boolean; stdout: string; stderr: string }> {
    const running = new RuntimeProcess(command);
    const [stdout] = await Promise.all([text(running.#child.stdout).catch(() => ""), running.close(ONE_OFF_LIMIT_MS)]);
    return { ok: await running.exited, stdout, stderr: running.complaint };
  }
}
