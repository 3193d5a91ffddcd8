import fc from "fast-check";
import { expect, test } from "vitest";
import { requestOf } from "./request.js";

const subtask = { id: "z", target: "ben", task: "Plan it.", expectedOutput: "A list." };
const result = (id, text) => ({ id, answer: { text } });
const capsule = (...contents) => ({
  summary: "s",
  items: contents.map((content) => ({ kind: "diff", label: "own", content })),
  limitations: [],
});

test("a short result travels whole beside a long one, whose cut both sides are told of", () => {
  const { context, caveats } = requestOf(subtask, [result("a", "😀".repeat(60_000)), result("b", "short")]);
  const [long, short] = context.items.map(({ content }) => content);
  expect(short).toBe("short");
  expect(long).toMatch(/^(😀){24000,}\n\[Cut here/u);
  expect(caveats).toEqual([expect.stringContaining("only the start of the result of a")]);
});

test("results of any size and spelling fit the capsule", () => {
  const text = fc
    .tuple(fc.constantFrom("a", "é", "😀", "\u0001", '"', " "), fc.nat(70_000))
    .map(([unit, count]) => unit.repeat(count));
  const fits = fc.property(fc.array(text, { minLength: 1, maxLength: 9 }), fc.nat(80_000), (texts, ownSize) => {
    const own = "x".repeat(ownSize + 1);
    const results = texts.map((text, index) => result(`s${index}`, text));
    const { context, caveats } = requestOf({ ...subtask, context: capsule(own) }, results);
    expect(context.items[0].content).toBe(own);
    const cut = texts.filter((text, index) => text.trim() !== "" && context.items[index + 1].content !== text);
    expect(caveats).toHaveLength(cut.length);
  });
  fc.assert(fits, { seed: 1, numRuns: 25 });
});

test("a result that holds a secret is not passed on, and a full capsule says what to free", () => {
  const results = [result("a", "fine"), result("b", "password=0123456789abcdef")];
  expect(() => requestOf(subtask, results)).toThrow("The result of b seems to hold");
  const context = capsule(...Array(12).fill("x"));
  expect(() => requestOf({ ...subtask, context }, [results[0]])).toThrow("leaves no room");
});
