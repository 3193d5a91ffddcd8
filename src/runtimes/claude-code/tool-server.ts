import * as z from "zod";
import { VERSION } from "../../base/version.js";
import type { TurnTool } from "../adapter.js";
import { callTool } from "../call-tool.js";

const LONGEST_RESULT = 400_000;

const messageSchema = z
  .object({
    id: z.union([z.string(), z.number()]).optional(),
    method: z.string(),
    params: z.object({ protocolVersion: z.string(), name: z.string(), arguments: z.unknown() }).partial().optional(),
  })
  .catch({ method: "" });

/** Answers one MCP message. `listed` is the conversation's tools, and `callable` those of the turn now running. */
export async function answerMcp(
  message: unknown,
  listed: readonly TurnTool[],
  callable: readonly TurnTool[],
): Promise<unknown> {
  const { id, method, params } = messageSchema.parse(message);
  const reply = (result: unknown): unknown => ({ jsonrpc: "2.0", id: id ?? 0, result });
  switch (method) {
    case "initialize":
      return reply({
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "ccd", version: VERSION },
      });
    case "tools/list": {
      const _meta = { "anthropic/maxResultSizeChars": LONGEST_RESULT };
      return reply({
        tools: listed.map(({ name, description, inputSchema }) => ({ name, description, inputSchema, _meta })),
      });
    }
    case "tools/call": {
      const { text, isError } = await callTool(callable, params?.name ?? "", params?.arguments ?? {});
      return reply({ content: [{ type: "text", text }], isError });
    }
    default:
      if (id === undefined || method === "ping") return reply({});
      return { jsonrpc: "2.0", id, error: { code: -32601, message: "Method not found" } };
  }
}
