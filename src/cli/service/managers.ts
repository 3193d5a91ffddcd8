import { execFile } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { MINUTE } from "../../base/clock.js";
import { launchdAgent, systemdUnit, type Unit, windowsTask } from "./units.js";

/** The platform's way to start a program at login, and again after a crash. */
export interface Manager {
  title: string;
  fileOf(name: string): string;
  /** Rejects where the manager is not at hand, as in a container or over some remote logins. */
  probe(): Promise<unknown>;
  content(unit: Unit): string | Buffer;
  enable(name: string, file: string): Promise<unknown>;
  disable(name: string): Promise<unknown>;
}

function run(file: string, ...args: string[]): Promise<unknown> {
  return promisify(execFile)(file, args, { timeout: MINUTE, windowsHide: true });
}

const systemctl = (...args: string[]): Promise<unknown> => run("systemctl", "--user", ...args);
const systemd: Manager = {
  title: "a systemd user unit",
  fileOf: (name) => join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd/user", `${name}.service`),
  probe: () => systemctl("show-environment"),
  content: systemdUnit,
  enable: (name) => systemctl("daemon-reload").then(() => systemctl("enable", "--now", `${name}.service`)),
  disable: (name) => systemctl("disable", "--now", `${name}.service`),
};

const desktopSession = (): string => `gui/${userInfo().uid}`;
const launchd: Manager = {
  title: "a launchd agent",
  fileOf: (name) => join(homedir(), "Library/LaunchAgents", `${name}.plist`),
  probe: () => run("/bin/launchctl", "print-disabled", desktopSession()),
  content: launchdAgent,
  enable: (_, file) => run("/bin/launchctl", "bootstrap", desktopSession(), file),
  disable: (name) => run("/bin/launchctl", "bootout", `${desktopSession()}/${name}`),
};

const taskScheduler: Manager = {
  title: "a Windows logon task",
  fileOf: (name) => join(homedir(), ".aicoo", "local-agent", `${name}.xml`),
  probe: () => run("schtasks.exe", "/?"),
  content: (unit) => Buffer.from(`\ufeff${windowsTask(unit, userInfo().username)}`, "utf16le"),
  enable: (name, file) =>
    run("schtasks.exe", "/Create", "/F", "/TN", name, "/XML", file).then(() =>
      run("schtasks.exe", "/Run", "/TN", name),
    ),
  disable: (name) => run("schtasks.exe", "/Delete", "/F", "/TN", name),
};

const MANAGERS: Partial<Record<NodeJS.Platform, Manager>> = { darwin: launchd, win32: taskScheduler };
const platformManager: Manager = MANAGERS[process.platform] ?? systemd;

export async function usableManager(): Promise<Manager | undefined> {
  if (process.env.CCD_SERVICE === "off") return undefined;
  return platformManager.probe().then(
    () => platformManager,
    () => undefined,
  );
}

export function installedManager(name: string): Manager | undefined {
  return existsSync(platformManager.fileOf(name)) ? platformManager : undefined;
}

export async function installUnit(manager: Manager, unit: Unit): Promise<void> {
  const file = manager.fileOf(unit.name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, manager.content(unit));
  await manager.enable(unit.name, file);
}

/** False when there was none. */
export async function removeUnit(name: string): Promise<boolean> {
  const manager = installedManager(name);
  if (!manager) return false;
  // It may never have been loaded. Without its file it cannot start again either way.
  await manager.disable(name).catch(() => {});
  rmSync(manager.fileOf(name), { force: true });
  return true;
}
