import { readFileSync } from "node:fs";
import * as z from "zod";
import { isErrno } from "../base/private-file.js";
import { messageOf } from "../protocol/errors.js";
import { failure } from "./failure.js";

/** Reads a runtime's settings as the owner saved them. A missing or empty file holds none. */
export function readSettingsFile<T>(file: string, parse: (text: string) => unknown, schema: z.ZodType<T>): T {
  try {
    // TextDecoder drops a byte-order mark.
    const text = new TextDecoder().decode(readFileSync(file));
    return schema.parse(text.trim() === "" ? {} : parse(text));
  } catch (error) {
    if (isErrno(error, "ENOENT")) return schema.parse({});
    // A parser's message goes on to quote the file, which may hold a key.
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error).split(/\n|, (\.\.\.)?"/)[0];
    throw failure("runtime_unavailable", `${file} cannot be read: ${cause}`, `Correct ${file}, saved as UTF-8.`);
  }
}
