import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import pg from "pg";
import { freePort } from "./free-port.js";

const DEBIAN = "/usr/lib/postgresql";

/** Debian keeps the server's programs off the PATH. */
export function postgresProgram(name) {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...process.env.PATH.split(delimiter), ...versions.map((version) => join(DEBIAN, version, "bin"))];
  const folder = folders.find((candidate) => existsSync(join(candidate, "initdb")));
  if (!folder) throw new Error("PostgreSQL is not installed: no initdb was found.");
  // A link to initdb may stand alone.
  return join(dirname(realpathSync(join(folder, "initdb"))), name);
}

/** PostgreSQL refuses to run as root. */
function unprivileged(folder) {
  if (process.getuid() !== 0) return {};
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  chownSync(folder, uid, gid);
  return { uid, gid };
}

/** A throwaway server on loopback, from the installed PostgreSQL. */
export async function startPostgres(settings = {}) {
  const folder = mkdtempSync(join(tmpdir(), "ccd-postgres-"));
  const options = { ...unprivileged(folder), cwd: folder, env: { LC_ALL: "C" } };
  execFileSync(postgresProgram("initdb"), ["-D", "data", "-U", "ccd", "-A", "trust", "-E", "UTF8", "-N"], options);
  const port = await freePort();
  const all = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", ...settings };
  const args = ["-D", "data", ...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`])];
  let child = null;

  async function start() {
    child = spawn(postgresProgram("postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    const lines = [];
    await new Promise((ready, failed) => {
      createInterface(child.stderr).on("line", (line) =>
        line.includes("ready to accept") ? ready() : lines.push(line),
      );
      child.once("exit", () => failed(new Error(lines.join("\n"))));
    });
  }

  /** SIGINT is a clean stop. SIGQUIT is a crash, which the next start recovers from. */
  async function stop(signal = "SIGINT") {
    if (child.kill(signal)) await once(child, "exit");
  }

  await start();
  return {
    url: `postgres://ccd@127.0.0.1:${port}/postgres`,
    start,
    stop,
    remove: () => stop("SIGQUIT").then(() => rmSync(folder, { recursive: true })),
  };
}

export async function query(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}
