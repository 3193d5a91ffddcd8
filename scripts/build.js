// Bundling keeps start-up fast and the installed package small. Each dynamic import becomes a chunk of its own.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { consoleAssetsForEsbuild } from "./console-assets.js";
import { root } from "./npm.js";

const dist = join(root, "dist");
const stamp = join(dist, ".inputs");

function hashInputs() {
  const sources = readdirSync(join(root, "src"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.name.endsWith(".test.ts"))
    .map((entry) => join(entry.parentPath, entry.name));
  const settings = ["package.json", "package-lock.json", "scripts/build.js"].map((file) => join(root, file));
  const hash = createHash("sha256");
  for (const file of [...sources.sort(), ...settings]) hash.update(file.slice(root.length)).update(readFileSync(file));
  return hash.digest("hex");
}

function bundledLicenses(metafile) {
  const folders = Object.keys(metafile.inputs).map((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]);
  // The console's script is bundled apart, so the metafile does not name its library.
  return [...new Set([...folders.filter(Boolean), "node_modules/morphdom"])].sort().map((relative) => {
    const folder = join(root, relative);
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8") : ""}`;
  });
}

export async function buildIfStale() {
  const inputs = hashInputs();
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === inputs) return;
  rmSync(dist, { recursive: true, force: true });
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: { index: "src/index.ts", cli: "src/cli/main.ts" },
    outdir: dist,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    plugins: [consoleAssetsForEsbuild],
    metafile: true,
    logLevel: "warning",
    // Bundled CommonJS packages still call require() for Node's own modules.
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  });
  writeFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), bundledLicenses(metafile).join("\n\n---\n\n"));
  writeFileSync(stamp, inputs);
}

export function emitTypes() {
  const tsc = join(root, "node_modules", "typescript", "bin", "tsc");
  execFileSync(process.execPath, [tsc, "-p", "tsconfig.types.json"], { cwd: root, stdio: ["ignore", 2, 2] });
}
