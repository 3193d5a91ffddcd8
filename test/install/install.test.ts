import { execFileSync } from "node:child_process";
import { cpSync, existsSync, lstatSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { machine } from "../support/cli.js";
import { tempFolder } from "../support/temp-folder.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const run = (file, args, options) => execFileSync(file, args, { encoding: "utf8", stdio: "pipe", ...options });

/** The working tree's sources as a repository of their own, with nothing installed or built. */
function freshClone() {
  const cwd = tempFolder();
  const files = run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: root }).split("\0");
  for (const file of files.filter((name) => name && existsSync(join(root, name)))) {
    cpSync(join(root, file), join(cwd, file));
  }
  run("git", ["init", "-q"], { cwd });
  run("git", ["add", "."], { cwd });
  run("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "test"], { cwd });
  return cwd;
}

function installAndRunDemo(source) {
  const prefix = tempFolder();
  run("npm", ["install", "--global", "--prefix", prefix, source], { cwd: tempFolder() });
  const { env, home } = machine({ PATH: dirname(process.execPath) });
  expect(JSON.parse(run(join(prefix, "bin", "ccd"), ["demo", "--json"], { env, cwd: home }))).toMatchObject({
    ok: true,
  });
  const bytes = readdirSync(prefix, { recursive: true }).reduce(
    (sum, file) => sum + lstatSync(join(prefix, file)).size,
    0,
  );
  expect(bytes).toBeLessThan(50_000_000);
  return join(prefix, "lib");
}

test("installed from npm pack, the demo runs and the library has its types", () => {
  const cwd = freshClone();
  const tarball = run("npm", ["pack", "--silent"], { cwd }).trim().split("\n").at(-1);
  const lib = installAndRunDemo(join(cwd, tarball));

  const program = `import { GRANT_TRANSITIONS, type RuntimeAdapter, startBridge } from "ccd-local-agent";
// @ts-expect-error An adapter runs turns.
const adapter: RuntimeAdapter = { runtime: "codex", adapterVersion: "1" };
console.log(typeof startBridge, GRANT_TRANSITIONS.active.join(), adapter.runtime);`;
  writeFileSync(join(lib, "use.mts"), program);
  const types = ["--types", "node", "--typeRoots", join(root, "node_modules/@types")];
  run(join(root, "node_modules/.bin/tsc"), ["--strict", "--module", "nodenext", ...types, "use.mts"], { cwd: lib });
  expect(run(process.execPath, ["use.mjs"], { cwd: lib })).toBe("function revoked,expired codex\n");
});

test("installed from a git URL, the demo runs", () => {
  installAndRunDemo(`git+${pathToFileURL(freshClone())}`);
});

test("on a fresh clone, npm start alone runs the demo", () => {
  expect(run("npm", ["start"], { cwd: freshClone() })).toContain("That is the whole path.");
});
