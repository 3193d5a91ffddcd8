import { createReadStream } from "node:fs";
import * as z from "zod";
import { CcdError, messageOf } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";

const CONTEXT_FILE_BYTES = 128 * 1024;

/** Stops reading at the limit. The decoder drops a byte-order mark. */
async function readText(source: AsyncIterable<Buffer>, name: string, limit: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      size += chunk.length;
      if (size > limit) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new CcdError("invalid_request", `${name} cannot be read: ${messageOf(error)}.`, { next: "Check the path." });
  }
  if (size > limit) {
    throw new CcdError("payload_too_large", `${name} holds more than ${limit} bytes.`, { next: "Shorten it." });
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new CcdError("invalid_request", `${name} is not UTF-8 text.`, { next: "Save it as UTF-8." });
  }
}

/** The words of a message. A lone `-` stands for standard input. */
export async function readWords(words: string[]): Promise<string> {
  const typed = words.join(" ");
  const text = typed === "-" ? (await readText(process.stdin, "Standard input", LIMITS.payloadBytes)).trimEnd() : typed;
  if (text.trim() !== "") return text;
  throw new CcdError("invalid_request", "There is nothing to send.", { next: "Give the text after the person." });
}

export async function readContextFile(file: string): Promise<Record<string, unknown>> {
  const text = await readText(createReadStream(file), file, CONTEXT_FILE_BYTES);
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(text));
  } catch (error) {
    const cause = error instanceof SyntaxError ? `is not valid JSON: ${error.message}` : "does not hold a JSON object";
    throw new CcdError("invalid_request", `${file} ${cause}.`, {
      next: 'Write it like {"summary": "…", "items": [], "limitations": []}',
    });
  }
}
