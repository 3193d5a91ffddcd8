// The console's script and stylesheet travel inside the server's code, as the exports of one virtual module.
import { join } from "node:path";
import { build } from "esbuild";
import { root } from "./npm.js";

const ID = "virtual:console-assets";

async function bundle(file) {
  const { outputFiles } = await build({
    entryPoints: [join(root, "src/console", file)],
    bundle: true,
    format: "esm",
    minify: true,
    write: false,
  });
  return JSON.stringify(outputFiles[0].text);
}

async function source() {
  return `export const script = ${await bundle("browser/main.ts")}, stylesheet = ${await bundle("styles/console.css")};`;
}

export const consoleAssetsForEsbuild = {
  name: ID,
  setup(builder) {
    builder.onResolve({ filter: new RegExp(`^${ID}$`) }, () => ({ path: "console-assets", namespace: "virtual" }));
    builder.onLoad({ filter: /^console-assets$/, namespace: "virtual" }, async () => ({ contents: await source() }));
  },
};

export const consoleAssetsForVite = {
  name: ID,
  resolveId: (id) => (id === ID ? `\0${ID}` : undefined),
  load: (id) => (id === `\0${ID}` ? source() : undefined),
};
