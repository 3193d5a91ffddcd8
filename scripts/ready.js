// Makes a checkout runnable: installs what is missing, then builds. `--types` adds the type declarations.
import { installIfStale, root } from "./npm.js";

installIfStale(root);
const { buildIfStale, emitTypes } = await import("./build.js");
await buildIfStale();
if (process.argv.includes("--types")) emitTypes();
