import fc from "fast-check";
import { expect, test } from "vitest";
import { sha256 } from "../base/ids.js";
import { checkCapsule } from "./capsule.js";

const item = { kind: "error", label: "Log", content: "  boom\r\n" };
const capsule = (changes = {}) => ({ summary: "s", items: [item], limitations: [], ...changes });
const withItem = (changes) => capsule({ items: [{ ...item, ...changes }] });

function codeOf(value, task = "task") {
  try {
    checkCapsule(value, task);
    return "passed";
  } catch (error) {
    return error.code;
  }
}

test("fills in the objective and the hashes, keeps content as it is, and drops unknown fields", () => {
  expect(checkCapsule(capsule({ extra: "password=0123456789abcdef" }), " task\n")).toEqual({
    objective: "task",
    summary: "s",
    items: [{ ...item, sha256: sha256(item.content) }],
    limitations: [],
  });
});

test.each([
  ["invalid", []],
  ["invalid", null],
  ["invalid", JSON.parse(`{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`)],
  ["too_large", withItem({ content: "x".repeat(128 * 1024) })],
  ["objective_mismatch", capsule({ objective: "another" })],
  ["summary_invalid", capsule({ summary: " " })],
  ["summary_invalid", capsule({ summary: "x".repeat(2001) })],
  ["items_invalid", capsule({ items: Array(13).fill(item) })],
  ["item_invalid", capsule({ items: ["text"] })],
  ["item_kind_invalid", withItem({ kind: "note" })],
  ["item_label_invalid", withItem({ label: "x".repeat(121) })],
  ["item_content_invalid", withItem({ content: "\n" })],
  ["content_too_large", capsule({ items: Array(2).fill({ ...item, content: "é".repeat(25 * 1024) }) })],
  ["hash_mismatch", withItem({ sha256: sha256("other") })],
  ["limitations_invalid", capsule({ limitations: "none" })],
  ["limitation_invalid", capsule({ limitations: ["x".repeat(501)] })],
  ["secret_detected", capsule({ summary: "password=0123456789ab" })],
  ["secret_detected", capsule({ limitations: ["password=0123456789ab"] })],
])("refuses with context_%s (%#)", (rule, value) => {
  expect(codeOf(value)).toBe(`context_${rule}`);
});

test("an objective matches the task whatever its line ends and accents", () => {
  expect(codeOf(capsule({ objective: " cafe\u0301\r\nnow " }), "café\nnow")).toBe("passed");
});

test("refuses files of secrets, and not their neighbours", () => {
  const verdicts = (paths) => new Set(paths.map((sourcePath) => codeOf(withItem({ sourcePath }))));
  const secret = [".env", "app\\.ENV.local", "prod.env", "~/.ssh/id_ed25519", ".aws/credentials", "secrets/db.txt"];
  expect(verdicts(secret)).toEqual(new Set(["context_source_forbidden"]));
  expect(verdicts(["src/env.ts", "id_rsa.pub", "docs/secretary.md", ".environment.md"])).toEqual(new Set(["passed"]));
});

test.each([
  "-----BEGIN OPENSSH PRIVATE KEY-----",
  "OPENAI_API_KEY=0123456789ab",
  '{"accessToken": "0123456789ab"}',
  "client-secret: 0123456789ab",
  "password := 'three short words'",
])("finds the secret in %s, and says where without quoting it", (secret) => {
  expect(() => checkCapsule(withItem({ content: `first\n${secret}` }), "task")).toThrow(
    /^In the context capsule, items\.0\.content seems to hold a key, token or password on line 2\.$/,
  );
});

test("short values, talk of passwords and text built to make a pattern backtrack all pass", () => {
  const hostile = ["password ", "api_key", "-----BEGIN ", "password= "].map((word) => word + " ".repeat(90_000));
  for (const content of ["password=0123456789a", "The password is rotated quarterly.", ...hostile]) {
    expect(codeOf(withItem({ content }))).toBe("passed");
  }
});

test("a completed capsule passes again unchanged, and anything else gets a context code", () => {
  const text = fc.string({ unit: "binary", maxLength: 20 });
  const likely = fc.record({
    summary: text,
    items: fc.array(fc.record({ kind: fc.constant("diff"), label: text, content: text }), { maxLength: 3 }),
    limitations: fc.array(text, { maxLength: 2 }),
  });
  const holds = fc.property(fc.oneof(likely, fc.jsonValue()), text, (value, task) => {
    const code = codeOf(value, task);
    if (code !== "passed") return void expect(code).toMatch(/^context_/);
    const completed = checkCapsule(value, task);
    expect(checkCapsule(completed, task)).toEqual(completed);
  });
  fc.assert(holds, { seed: 1, numRuns: 300 });
});
