import * as z from "zod";
import { ACCESS_LIMITS } from "../limits.js";
import { commitWrite } from "./commit-write.js";
import { withLineEndings } from "./text-file.js";
import type { ToolDefinition } from "./tool.js";

const input = z.object({
  path: z.string().describe("Relative to the shared folder."),
  content: z.string().max(ACCESS_LIMITS.fileBytes).describe("The whole new text."),
});

export const writeFileTool: ToolDefinition<z.output<typeof input>> = {
  name: "write_file",
  description: "Makes a text file in the shared project, or replaces one that was read in this turn.",
  operation: "write",
  input,
  run: ({ path, content }, call) => commitWrite(call, path, (current) => withLineEndings(content, current ?? "")),
};
