import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { startProcess } from "../../support/cli.js";
import { tempFolder } from "../../support/temp-folder.js";

/** An X server of the test's own, and a person at its keyboard. */
export async function startDesktop() {
  const home = { PATH: process.env.PATH, HOME: tempFolder() };
  const server = startProcess(
    "Xvfb",
    ["-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp", "-noreset"],
    { env: home },
  );
  const [, number] = await server.waitFor(/^(\d+)\n/);
  // No session bus: GTK would otherwise start one, which outlives the test.
  const env = {
    ...home,
    DISPLAY: `:${number}`,
    LANG: "C.UTF-8",
    DBUS_SESSION_BUS_ADDRESS: "disabled:",
    NO_AT_BRIDGE: "1",
  };
  const xdotool = async (...args) =>
    (await promisify(execFile)("xdotool", args, { env, timeout: 30_000 })).stdout.trim();
  return {
    env,
    /** Waits for the window with this title, and gives it the keyboard. */
    async window(title) {
      const id = await xdotool("search", "--sync", "--onlyvisible", "--name", `^${title}$`);
      await xdotool("windowfocus", "--sync", id);
      return {
        id,
        keys: (...keys) => xdotool("key", "--delay", "100", ...keys),
        type: (text) => xdotool("type", "--delay", "40", text),
      };
    },
  };
}
