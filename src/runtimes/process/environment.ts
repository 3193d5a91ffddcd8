import { homedir } from "node:os";
import { delimiter, isAbsolute } from "node:path";
import type { Environment } from "../options.js";
import type { Mount } from "../sandbox/mounts.js";

const SYSTEM = /^(PATH|LANG|LC_\w+|TZ|USER|LOGNAME|SYSTEMROOT|WINDIR|COMSPEC|PATHEXT|(LOCAL)?APPDATA)$/i;
const PROXY = /^(HTTPS?|ALL|NO)_PROXY$/i;
const CERTIFICATES = /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|\w+_CA_(BUNDLE|CERTIFICATE))$/;
const OTHER_FILES = /^(CLAUDE_CODE_CLIENT_(CERT|KEY)|GOOGLE_APPLICATION_CREDENTIALS|(AWS|ANTHROPIC)_\w+_FILE)$/;

/** The variables that any runtime needs to reach its provider, and those that `alsoKeep` names. */
export function allowedVariables(env: Environment, alsoKeep: (name: string) => boolean): Record<string, string> {
  const kept: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    const allowed = SYSTEM.test(name) || PROXY.test(name) || CERTIFICATES.test(name) || alsoKeep(name);
    if (allowed && value !== undefined) kept[name] = value;
  }
  return kept;
}

/** The certificates and credential files that those variables point at, which a sandbox must let through. */
export function filesNamedIn(env: Readonly<Record<string, string>>): Mount[] {
  return Object.entries(env)
    .filter(([name]) => CERTIFICATES.test(name) || OTHER_FILES.test(name))
    .flatMap(([, value]) => value.split(delimiter))
    .filter((path) => isAbsolute(path))
    .map((path) => ({ path, access: "read" }));
}

export function homeOf(env: Environment): string {
  return env.HOME || env.USERPROFILE || homedir();
}
