import { type Location, parse, type ValueNode } from "@humanwhocodes/momoa";
import * as z from "zod";
import { CcdError } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";

type Position = Pick<Location, "line" | "column">;

const syntaxErrorSchema = z.object({ message: z.string(), line: z.number(), column: z.number() });

const SYNTAX =
  'JSON takes straight double quotes, no comments and no trailing comma. In a string, write \\n, \\t, \\" and \\\\.';

function faultAt(file: string, { line, column }: Position, problem: string, next: string): CcdError {
  return new CcdError("invalid_request", `${file}, line ${line}, column ${column}: ${problem}.`, { next });
}

function tooDeep(file: string): CcdError {
  return new CcdError("invalid_request", `${file} nests more than ${LIMITS.nestingDepth} levels deep.`);
}

/** `JSON.parse` names no line, and for some faults no position at all. */
function treeOf(text: string, file: string): ValueNode {
  try {
    return parse(text).body;
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep(file);
    const { message, ...position } = syntaxErrorSchema.parse(error);
    if (!message.includes("end of input")) throw faultAt(file, position, "this is not valid JSON", SYNTAX);
    // The parser places some early ends at the start of the text.
    const lines = text.trimEnd().split(/\r\n?|\n/);
    const end = { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
    throw faultAt(file, end, "the JSON ends too early", "Check that the whole file was saved.");
  }
}

/** Of two fields with one name, `JSON.parse` would silently keep the last. */
function checkTree(node: ValueNode, file: string, depth: number): void {
  if (node.type !== "Object" && node.type !== "Array") return;
  if (depth > LIMITS.nestingDepth) throw tooDeep(file);
  const names = new Set<string>();
  for (const child of node.type === "Object" ? node.members : node.elements) {
    if (child.type === "Member" && child.name.type === "String") {
      const name = child.name.value;
      if (names.has(name)) throw faultAt(file, child.loc.start, `"${name}" is given twice`, "Keep one of them.");
      names.add(name);
    }
    checkTree(child.value, file, depth + 1);
  }
}

/** Parses JSON that a person wrote. A fault is named by its position, and no value is quoted: it could be a secret. */
export function parseWrittenJson(text: string, file: string): unknown {
  checkTree(treeOf(text, file), file, 1);
  return JSON.parse(text);
}
