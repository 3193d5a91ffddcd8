import type { Environment } from "../options.js";
import { homeOf } from "../process/environment.js";
import { findOnPath } from "../process/find-program.js";
import type { Command } from "../process/runtime-process.js";
import { bubblewrapArguments } from "./bubblewrap.js";
import type { Mount } from "./mounts.js";
import { seatbeltArguments } from "./seatbelt.js";

export interface Sandbox {
  /** Says whether it is on, and why. */
  detail: string;
  /** Absent when it is off. */
  confine?(command: Command, mounts: readonly Mount[]): Command;
}

/** The sandbox that this system has. Whether it works is learnt by running the runtime in it. */
export function findSandbox(env: Environment, obstacle?: string): Sandbox {
  if (env.CCD_SANDBOX === "off") return { detail: "Off: CCD_SANDBOX is set to off." };
  if (obstacle !== undefined) return { detail: `Off: ${obstacle}` };
  const using = (title: string, file: string, argumentsFor: (mounts: Mount[], cwd: string) => string[]): Sandbox => ({
    detail: `On: ${title} hides the owner's files from the runtime.`,
    confine(command, mounts) {
      // The home folder may lie inside a system folder.
      const all: Mount[] = [{ path: homeOf(env), access: "hidden" }, ...mounts];
      return { ...command, argv: [file, ...argumentsFor(all, command.cwd), ...command.argv] };
    },
  });
  if (process.platform === "darwin") return using("Seatbelt", "/usr/bin/sandbox-exec", seatbeltArguments);
  if (process.platform !== "linux") return { detail: "Off: ccd has no sandbox for this operating system." };
  const bwrap = findOnPath("bwrap", env);
  if (bwrap === undefined) return { detail: "Off: bwrap is not on the PATH. Install the bubblewrap package." };
  return using("bubblewrap", bwrap, bubblewrapArguments);
}
