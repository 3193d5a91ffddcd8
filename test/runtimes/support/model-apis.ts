// The two model APIs, as far as the runtimes use them: how to read a request, and the events of each kind of reply.
import { randomUUID } from "node:crypto";

const USAGE = { input_tokens: 100, output_tokens: 20 };

const id = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "")}`;
const textOf = (content) => (typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n"));
const namesOf = (tools) => tools.flatMap((tool) => (tool.tools ? namesOf(tool.tools) : [tool.name ?? tool.type]));

function claudeMessage(block, deltas, stop_reason) {
  const message = { id: id("msg"), type: "message", role: "assistant", model: "scripted", content: [] };
  return {
    opening: [
      { type: "message_start", message: { ...message, usage: { ...USAGE, output_tokens: 0 } } },
      { type: "content_block_start", index: 0, content_block: block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index: 0, delta })),
    ],
    closing: [
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage: USAGE },
      { type: "message_stop" },
    ],
  };
}

const claudeError = (status, type, message) => ({ status, body: { type: "error", error: { type, message } } });

const messagesApi = {
  read(body) {
    const blocks = body.messages
      .filter((message) => message.role === "user")
      .flatMap(({ content }) => (typeof content === "string" ? [{ text: content }] : content));
    return {
      tools: namesOf(body.tools ?? []),
      inputs: blocks.map((block) =>
        block.type === "tool_result" ? { toolResult: textOf(block.content) } : { text: block.text ?? "" },
      ),
    };
  },
  text: (deltas) =>
    claudeMessage(
      { type: "text", text: "" },
      deltas.map((text) => ({ type: "text_delta", text })),
      "end_turn",
    ),
  call: (name, input) =>
    claudeMessage(
      { type: "tool_use", id: id("toolu"), name, input: {} },
      [{ type: "input_json_delta", partial_json: JSON.stringify(input) }],
      "tool_use",
    ),
  failures: {
    "logged-out": claudeError(401, "authentication_error", "invalid x-api-key"),
    quota: claudeError(429, "rate_limit_error", "This request would exceed your rate limit."),
    context: claudeError(400, "invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum"),
    server: claudeError(500, "api_error", "Internal server error"),
  },
};

function codexItem(started, deltas, done) {
  const response = { id: id("resp") };
  const usage = { ...USAGE, total_tokens: USAGE.input_tokens + USAGE.output_tokens };
  return {
    opening: [
      { type: "response.created", response },
      { type: "response.output_item.added", item: started },
      ...deltas.map((delta) => ({ type: "response.output_text.delta", delta })),
    ],
    closing: [
      { type: "response.output_item.done", item: done },
      { type: "response.completed", response: { ...response, usage } },
    ],
  };
}

const responsesApi = {
  read: (body) => ({
    tools: namesOf([...(body.tools ?? []), ...body.input.flatMap((item) => item.tools ?? [])]),
    inputs: body.input.flatMap((item) => {
      if (item.type?.endsWith("_call_output")) return [{ toolResult: textOf(item.output) }];
      return item.role === "user" ? [{ text: textOf(item.content) }] : [];
    }),
  }),
  text(deltas) {
    const item = { type: "message", id: id("msg"), role: "assistant", content: [] };
    return codexItem(item, deltas, { ...item, content: [{ type: "output_text", text: deltas.join("") }] });
  },
  call(name, input) {
    // A tool such as apply_patch takes free text, and travels as another kind of item.
    const item =
      typeof input === "string"
        ? { type: "custom_tool_call", call_id: id("call"), name, input }
        : { type: "function_call", call_id: id("call"), name, arguments: JSON.stringify(input) };
    return codexItem(item, [], item);
  },
  failures: {
    "logged-out": { status: 401, body: { error: { code: "invalid_api_key", message: "Incorrect API key provided" } } },
    quota: { status: 429, body: { error: { type: "usage_limit_reached", message: "The usage limit was reached" } } },
    context: {
      events: [
        { type: "response.failed", response: { error: { code: "context_length_exceeded", message: "Too long" } } },
      ],
    },
    server: { status: 500, body: { error: { message: "Internal server error" } } },
  },
};

export const MODEL_APIS = { "/v1/messages": messagesApi, "/v1/responses": responsesApi };
