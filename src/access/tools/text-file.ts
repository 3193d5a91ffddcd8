import { createHash } from "node:crypto";
import { refusal } from "../policy/reasons.js";

export function digestOf(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** Without its byte-order mark. */
export function textOf(bytes: Buffer): string {
  if (bytes.includes(0)) throw refusal("binary");
  return new TextDecoder().decode(bytes);
}

export function countOf(text: string, part: string): number {
  return text.split(part).length - 1;
}

/** `text` with the line ending that most lines of `model` have. */
export function withLineEndings(text: string, model: string): string {
  const lines = countOf(model, "\n");
  if (lines === 0) return text;
  return text.replace(/\r?\n/g, countOf(model, "\r\n") * 2 > lines ? "\r\n" : "\n");
}

/** The bytes of `text`, with a byte-order mark if `model` starts with one. */
export function bytesLike(text: string, model: Buffer): Buffer {
  const hasMark = model.toString("utf8", 0, 3) === "\uFEFF";
  return Buffer.from(hasMark && !text.startsWith("\uFEFF") ? `\uFEFF${text}` : text);
}
