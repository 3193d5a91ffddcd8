import { existsSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import { expect, test, vi } from "vitest";
import { replaceFile } from "./disk/replace.js";
import { diffOf, undoChanges } from "./index.js";
import { project } from "./testing/project.js";

vi.mock("./disk/replace.js", { spy: true });

async function edited() {
  const shared = project({ "a.txt": "one" });
  await shared.read("a.txt");
  await shared.write("a.txt", "two");
  await shared.write("a.txt", "three");
  await shared.write("sub/new.txt", "new");
  return shared;
}

test("undo restores and removes, skips what never landed, and can be repeated", async () => {
  const shared = await edited();
  const changes = [...shared.changes, { path: "never.txt", before: null, after: Buffer.from("x") }];
  expect(undoChanges(shared.folder, changes)).toEqual(["a.txt", "sub/new.txt"]);
  expect([shared.onDisk("a.txt"), existsSync(shared.at("sub/new.txt"))]).toEqual(["one", false]);
  expect(undoChanges(shared.folder, changes)).toEqual([]);
});

test.each([
  ["the owner changed a file", ({ at }) => writeFileSync(at("sub/new.txt"), "owner")],
  ["a path leaves the folder", ({ changes }) => changes.push({ ...changes[2], path: "../a" })],
  [
    "a folder became a link",
    ({ at, base }) => {
      renameSync(at("sub"), join(base, "moved"));
      symlinkSync(join(base, "moved"), at("sub"));
    },
  ],
  [
    "the disk fails halfway",
    async () => {
      const real = await vi.importActual("./disk/replace.js");
      replaceFile.mockImplementationOnce(real.replaceFile).mockImplementationOnce(() => {
        throw new Error("full");
      });
    },
  ],
])("nothing is undone when %s", async (_, upset) => {
  const shared = await edited();
  await upset(shared);
  expect(() => undoChanges(shared.folder, shared.changes)).toThrow("Nothing was undone");
  expect([shared.onDisk("a.txt"), existsSync(shared.at("sub/new.txt"))]).toEqual(["three", true]);
});

test.each([3, 30_000])("the diff of %i changed lines applies", (length) => {
  const [before, after] = ["a", "b"].map((mark) => Array.from({ length }, (_, index) => mark + index).join("\n"));
  expect(applyPatch(before, diffOf({ path: "a", before: Buffer.from(before), after: Buffer.from(after) }))).toBe(after);
});
