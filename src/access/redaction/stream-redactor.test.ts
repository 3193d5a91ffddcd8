import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { keyEdge, keyLines, partsOf, password, samples } from "../testing/secrets.js";
import { loadSecretlint, redact } from "./redact.js";
import { StreamRedactor } from "./stream-redactor.js";

async function streamed(text, sizes, redactor = new StreamRedactor()) {
  let sent = "";
  for (let at = 0, turn = 0; at < text.length; at += sizes[turn++ % sizes.length]) {
    sent += redactor.push(text.slice(at, at + sizes[turn % sizes.length]));
  }
  return { text: sent + (await redactor.flush()), count: redactor.count };
}

const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

test("no part of a secret gets out, however it is split", async () => {
  await loadSecretlint();
  const property = fc.asyncProperty(fc.array(fc.constantFrom(...samples)), sizes, async (chosen, split) => {
    const { text } = await streamed(chosen.map((sample) => `Next comes ${sample.text} \n`).join(""), split);
    expect(chosen.flatMap(({ secret }) => partsOf(secret)).filter((part) => text.includes(part))).toEqual([]);
  });
  await fc.assert(property, { seed: 4, numRuns: 300 });
});

test("a stream gives what redacting the whole text gives", async () => {
  await loadSecretlint();
  const piece = fc.oneof(
    fc.constantFrom(" ", " ", "\n", "\r", "\t", "=", ":", "?=", '"', "'", "\\", "\\n", "**", ",", "#"),
    fc.constantFrom("password", "API_KEY", "token", "Bearer", "string", "word", password, "so on ".repeat(40)),
    fc.constantFrom(keyEdge("BEGIN"), keyEdge("END"), ...keyLines),
    fc.constantFrom(...samples.map(({ text }) => text)),
  );
  const property = fc.asyncProperty(fc.array(piece, { maxLength: 25, size: "max" }), sizes, async (pieces, split) => {
    expect(await streamed(pieces.join(""), split)).toEqual(await redact(pieces.join("")));
  });
  await fc.assert(property, { seed: 5, numRuns: 2000 });
});

test("prose streams word by word, and waits one word after a name that could be assigned to", () => {
  const redactor = new StreamRedactor();
  const sent = ["The ", "pass", "word ", "is ", "ha", "shed: ", "see "].map((delta) => redactor.push(delta));
  expect(sent).toEqual(["The ", "", "", "password is ", "", "hashed: ", "see "]);
});

test("text that needs the rules waits until they are loaded", async () => {
  vi.resetModules();
  const redactor = new (await import("./stream-redactor.js")).StreamRedactor();
  expect(redactor.push("Use ")).toBe("Use ");
  expect(redactor.push(`${samples[2].text} now `)).toBe("");
  expect(await redactor.flush()).toBe("[REDACTED-SECRET] now ");
});

test("a long run of names that could be assigned to comes through whole", async () => {
  const text = "key ".repeat(50_000);
  expect(await streamed(text, [5])).toEqual({ text, count: 0 });
});

test("reset drops what was held", async () => {
  const redactor = new StreamRedactor();
  redactor.push(`${keyEdge("BEGIN")}\n${keyLines[0]}`);
  redactor.reset();
  expect(await streamed("Once more.", [3], redactor)).toEqual({ text: "Once more.", count: 0 });
});
