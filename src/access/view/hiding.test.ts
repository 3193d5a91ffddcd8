import { rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { previewFolder } from "../preview.js";
import { project, writeTree } from "../testing/project.js";

const files = (...paths) => Object.fromEntries(paths.map((path) => [path, "needle"]));

test("listing, search, reading and the preview agree on what is hidden", async () => {
  const hidden = [
    ".env",
    "a.log",
    "KEEP.log",
    "lib/a.ts",
    "notes.md",
    "pkg/lib/b.log",
    "pkg/own.txt",
    "local.txt",
    "spool.db-wal",
    "state/a",
  ];
  const visible = ["keep.log", "own.txt", "pkg/lib/a.ts", "state-machine.ts"];
  const shared = project({
    ...files(...hidden, ...visible),
    ".git/info/exclude": "local.txt",
    ".gitignore": "*.log\n!keep.log\nlib/\n!.env\n!notes.md",
    ".ccdignore": "notes.md\n!a.log",
    "pkg/.gitignore": "!lib/\n/own.txt",
  });
  shared.protectedPaths.push(shared.at("spool.db"), shared.at("state"));
  const listed = await shared.list();
  expect(listed).toEqual([...visible, ".gitignore", "pkg/.gitignore"].sort());
  expect(await shared.search("needle")).toBe(visible.map((path) => `${path}:1:needle`).join("\n"));
  for (const path of visible) expect(await shared.read(path)).toBe("needle");
  for (const path of hidden) expect(await shared.read(path)).toContain("hidden");

  const preview = await previewFolder(shared.folder, shared.protectedPaths);
  expect(preview.visible).toEqual(listed);
  expect(Object.fromEntries(preview.hidden.map(({ path, reason }) => [path, reason]))).toMatchObject({
    ".env": "credentials",
    ".git/": "git_data",
    "lib/": "gitignore",
    "notes.md": "ccdignore",
    "state/": "ccd_state",
  });
});

test("a refusal is the same whether or not the hidden file exists", async () => {
  const shared = project({ ...files(".env", "out/a", "a.log"), ".gitignore": "out/\n*.log" });
  const answers = async () => {
    const paths = [".env", "out", "out/a", "out/a/b", "a.log", "a.log/b"];
    return Promise.all(
      paths.flatMap((path) => [shared.read(path), shared.write(path, ""), shared.call("list_files", { path })]),
    );
  };
  const whilePresent = await answers();
  for (const path of [".env", "out", "a.log"]) rmSync(shared.at(path), { recursive: true });
  expect(await answers()).toEqual(whilePresent);
});

test("the repository around a shared subfolder still hides, in a worktree too", async () => {
  const shared = project(files("a.txt", "b.txt", "c.txt", "d.txt"));
  writeTree(shared.base, {
    ".git": "gitdir: main/worktrees/one\n",
    "main/worktrees/one/commondir": "../..\n",
    "main/info/exclude": "a.txt",
    ".gitignore": "/project/b.txt",
    ".ccdignore": "c.txt",
  });
  expect(await shared.list()).toEqual(["d.txt"]);
  writeTree(shared.base, { ".gitignore": "project/" });
  expect(await shared.read("d.txt")).toContain("ignores all of it");
});

test.each(["\uFEFFcafé.txt\r\nb.txt\r\n", "café.txt\rb.txt", "cafe\u0301.txt\t\n B.TXT "])(
  "reads the ignore file %j",
  async (text) => {
    const shared = project({ ...files("cafe\u0301.txt", "b.txt", "c.txt"), ".ccdignore": text });
    expect(await shared.list()).toEqual(["c.txt"]);
    expect(await shared.read("café.txt")).toContain("(ccdignore)");
  },
);

test.each([
  ["UTF-16", Buffer.from("\uFEFFb.txt\r\n", "utf16le")],
  ["not UTF-8 on line 1", Buffer.from("café.txt", "latin1")],
  ["over 128 KiB", "a\n".repeat(70_000)],
  ["over 50 patterns", "**/a/**/b\n".repeat(51)],
  ["more than 2 '**/'", "**/a/".repeat(9)],
])("an ignore file that is %s hides its folder, and says why", async (cause, content) => {
  const shared = project({ ...files("a.txt", "sub/b.txt"), "sub/.gitignore": content });
  expect(await shared.read("sub/b.txt")).toContain(cause);
  expect(await shared.list()).toEqual(["a.txt", expect.stringContaining(cause)]);
});

test("a linked ignore file hides its folder", async () => {
  const shared = project(files("a.txt"));
  symlinkSync("a.txt", shared.at(".ccdignore"));
  expect(await shared.read("a.txt")).toContain("is a symbolic link");
});

test("a pattern made to backtrack is answered", async () => {
  const name = "a".repeat(200);
  const shared = project({
    [name]: "",
    ".ccdignore": `${"*a".repeat(40)}b\n${"*?".repeat(40)}b\n${"*[ab]".repeat(40)}c`,
  });
  expect(await shared.list()).toEqual([name]);
});
