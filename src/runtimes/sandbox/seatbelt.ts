import { type Mount, withTargets } from "./mounts.js";

/** Where people keep files on a Mac. The rest of the system stays readable. */
const PERSONAL = ["/Users", "/Volumes", "/private/tmp"];

const RULES: Readonly<Record<Mount["access"], (filter: string) => string>> = {
  hidden: (filter) => `(deny file-read-data file-write* ${filter})`,
  read: (filter) => `(allow file-read-data ${filter})`,
  write: (filter) => `(allow file-read-data file-write* ${filter})`,
};

/** The last rule that matches wins. Paths travel as parameters, so none is ever parsed as part of the profile. */
export function seatbeltArguments(mounts: readonly Mount[]): string[] {
  const all = withTargets([
    { path: "/dev", access: "write" },
    // The keychain's client library keeps its caches and locks here.
    { path: "/private/var/folders", access: "write" },
    ...PERSONAL.map((path): Mount => ({ path, access: "hidden" })),
    ...mounts,
  ]);
  const rules = all.map(({ access }, index) => RULES[access](`(subpath (param "P${index}"))`));
  const profile = ["(version 1)", "(allow default)", "(deny file-write*)", ...rules].join("\n");
  return [...all.flatMap(({ path }, index) => ["-D", `P${index}=${path}`]), "-p", profile];
}
