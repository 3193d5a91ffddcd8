import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect } from "vitest";
import { startProcess } from "../../support/cli.js";
import { tempFolder } from "../../support/temp-folder.js";

/** An X server of the test's own, and a person at its keyboard. */
export async function startDesktop() {
  const home = { PATH: process.env.PATH, HOME: tempFolder() };
  const flags = ["-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp", "-noreset"];
  const [, number] = await startProcess("Xvfb", flags, { env: home }).waitFor(/^(\d+)\n/);
  // No session bus: GTK would otherwise start one, which outlives the test.
  const withoutBus = { DBUS_SESSION_BUS_ADDRESS: "disabled:", NO_AT_BRIDGE: "1", GSETTINGS_BACKEND: "memory" };
  const env = { ...home, ...withoutBus, DISPLAY: `:${number}`, LANG: "C.UTF-8" };
  const xdotool = async (...args) =>
    (await promisify(execFile)("xdotool", args, { env, timeout: 30_000 })).stdout.trim();
  return {
    env,
    /** Puts a folder on Alt+1 in the file picker. Typing its path would race with the picker's completion. */
    bookmark(folder) {
      const settings = join(home.HOME, ".config", "gtk-3.0");
      mkdirSync(settings, { recursive: true });
      writeFileSync(join(settings, "bookmarks"), `${pathToFileURL(folder)}\n`);
    },
    /** Presses the keys until the window with this title closes, because GTK shows a window before it is ready. */
    async answer(title, ...keys) {
      const search = ["--onlyvisible", "--name", `^${title}$`];
      await xdotool("search", "--sync", ...search);
      async function press() {
        await xdotool("windowfocus", "--sync", await xdotool("search", ...search), "key", "--delay", "200", ...keys);
        return "open";
      }
      await expect.poll(() => press().catch(() => "closed"), { timeout: 30_000, interval: 500 }).toBe("closed");
    },
  };
}
