import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import type { Span } from "./spans.js";

// Our own rules replace these: they span words, which a stream must know of, and the AWS rule misplaces its range.
const REPLACED = /-(?:aws|privatekey|gcp)$/;

// The rules run without secretlint's core, whose profiler keeps a record of every scan for the life of the process.
// The comment filter stays out, because it would let scanned text switch the rules off.
let found: Span[] = [];
const context: SecretLintRuleContext = {
  sharedOptions: {},
  createTranslator: () => (messageId, data) => ({ message: "", messageId: String(messageId), data }),
  report: ({ range: [start, end] }) => void found.push({ start, end }),
  ignore() {},
};
const scanners = rules
  .filter(({ meta }) => meta.type === "scanner" && !REPLACED.test(meta.id))
  .map((rule) => rule.create(context, {}));

function noPositions(): never {
  throw new Error("A secretlint rule asked for line positions, which redaction does not keep.");
}

/** Each secret that these rules find lies within one word. */
export function secretlintSecrets(content: string): Span[] {
  const source: SecretLintSourceCode = {
    content,
    contentType: "text",
    hasBOM: false,
    filePath: "text",
    physicalFilePath: undefined,
    ext: "",
    getFilePath: () => "text",
    getPhysicalFilePath: () => undefined,
    locationToRange: noPositions,
    rangeToLocation: noPositions,
    positionToIndex: noPositions,
    indexToPosition: noPositions,
  };
  found = [];
  for (const scanner of scanners) {
    if (scanner.file?.(source) instanceof Promise) throw new Error("A secretlint rule did not finish at once.");
  }
  return found;
}
