import fc from "fast-check";
import { expect, test } from "vitest";
import { inertJson, inertLine, inertText } from "./terminal-text.js";

test("escape, C1 and bidi controls are spelled out", () => {
  expect(inertText("\u001b[2J\u009b1m\u202eab\u2066\r\u007f")).toBe(
    "\\u001b[2J\\u009b1m\\u202eab\\u2066\\u000d\\u007f",
  );
});

test("ordinary text, with its tabs and line ends, is kept", () => {
  expect(inertText("é\t日本 👩‍💻\r\nשלום\n")).toBe("é\t日本 👩‍💻\nשלום\n");
});

test("a name cannot start a line of its own", () => {
  expect(inertLine("ben\nAccepted.")).toBe("ben\\u000aAccepted.");
});

test("inert JSON holds no control and parses to the same value", () => {
  const unit = fc.oneof(fc.constantFrom("\u009b", "\u202e", "\u001b", "\\", "\u2028"), fc.string({ unit: "binary" }));
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      expect(inertJson({ text })).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
      expect(JSON.parse(inertJson({ text }, 2))).toEqual({ text });
    }),
    { seed: 1 },
  );
});
