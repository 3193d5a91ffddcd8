import { symlinkSync } from "node:fs";
import { join, parse } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../test/support/temp-folder.js";
import { resolveShareableFolder } from "./shareable-folder.js";
import { writeTree } from "./testing/project.js";

test("gives the real path of a project, and refuses the folders that are never shared", () => {
  const base = tempFolder();
  const home = join(base, "home");
  writeTree(home, { ".ssh/a": "", "app/.git/hooks/a": "", "state/logs/a": "", "state-machine/a": "" });
  symlinkSync(join(home, "app"), join(base, "to-app"));
  symlinkSync(home, join(base, "to-home"));
  const options = { home: join(base, "to-home"), protectedPaths: [join(home, "state"), join(home, "app/spool.db")] };
  const refusedAs = (folder, code) =>
    expect(() => resolveShareableFolder(folder, options), folder).toThrow(expect.objectContaining({ code }));

  expect(resolveShareableFolder(join(base, "to-app"), options)).toBe(join(home, "app"));
  expect(resolveShareableFolder(join(home, "state-machine"), options)).toBe(join(home, "state-machine"));
  for (const folder of ["", join(home, "gone"), join(home, ".ssh/a")]) refusedAs(folder, "folder_not_found");
  const inHome = [".", ".ssh", "app/.git/hooks", "state", "state/logs"].map((path) => join(home, path));
  for (const folder of [parse(base).root, base, ...inHome]) refusedAs(folder, "folder_not_shareable");
});
