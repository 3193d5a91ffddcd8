import fc from "fast-check";
import { expect, test } from "vitest";
import { frameMessage } from "./prompt.js";

test("a framed message keeps the sender's words, and holds nothing that a runtime expands", () => {
  const words = fc.string({ unit: fc.constantFrom(...'@$<>/\\"\n{}u0a ') });
  fc.assert(
    fc.property(words, words, (text, handle) => {
      const sender = { principalId: "prn_a", deviceId: "dev_a", handle };
      const framed = frameMessage({ sender, text, context: { [`key${text}`]: text } });
      expect(framed).toMatch(/^A message from a teammate[^\n@$<]*\n[^\n@$<]*$/);
      expect(JSON.parse(framed.split("\n")[1])).toEqual({
        verifiedSender: sender,
        untrustedText: text,
        untrustedContext: { [`key${text}`]: text },
      });
    }),
  );
});
