import type { Check } from "../../protocol/local-api/bridge.js";
import type { Launcher } from "../process/launcher.js";
import { RuntimeProcess } from "../process/runtime-process.js";
import { LOG_IN } from "./notifications.js";
import type { CodexSetup } from "./setup.js";

/** Why the provider cannot be used, if it cannot. `hasOwnLogin` is Codex's word on its own login. */
export function loggedOut(
  { login, env }: CodexSetup,
  hasOwnLogin: boolean,
): { detail: string; next: string } | undefined {
  if (login.keyVariable !== undefined) {
    if (env[login.keyVariable]) return undefined;
    const detail = `Codex's provider takes its key from ${login.keyVariable}, which is not set.`;
    return { detail, next: `Start the bridge with ${login.keyVariable} set.` };
  }
  if (!login.own || hasOwnLogin) return undefined;
  if (!login.inKeyring) return { detail: "Codex is not logged in.", next: LOG_IN };
  return {
    detail: "Codex keeps its login in the keyring, where a locked-down Codex cannot find it.",
    next: 'Set cli_auth_credentials_store = "file" in Codex\'s config.toml, then run `codex login`.',
  };
}

export async function checkLogin(launcher: Launcher, setup: CodexSetup): Promise<Omit<Check, "name">> {
  const { ok } = await RuntimeProcess.output(launcher.command(["login", "status"]));
  const problem = loggedOut(setup, ok);
  if (problem !== undefined) return { ok: false, ...problem };
  return { ok: true, detail: setup.login.own ? "A login is present." : "The provider needs no Codex login." };
}
