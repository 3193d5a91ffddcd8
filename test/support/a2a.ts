import { readFileSync } from "node:fs";
import { SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { mcpTeam } from "./mcp.js";

/** The real `ccd a2a` process for `a`, whose teammate `b` ends turns through `owner`. Nobody has consented yet. */
export async function a2aTeam() {
  const team = await mcpTeam();
  async function startGateway() {
    const running = team.host.start(["a2a", "--port", "0", "--json", "--spool", team.a.spool]);
    const { url, tokenFile } = JSON.parse((await running.waitFor(/^\{.*\n/))[0]);
    const authorization = `Bearer ${readFileSync(tokenFile, "utf8").trim()}`;
    function fetchImpl(target, init) {
      const headers = new Headers(init?.headers);
      headers.set("authorization", authorization);
      return fetch(target, { ...init, headers });
    }
    const factory = new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl })] });
    /** The SDK's own client, which starts from the agent's card. */
    const clientOf = (person) => factory.createFromUrl(`${url}/agents/${person}/`);
    return { ...running, url, tokenFile, authorization, fetch: fetchImpl, clientOf };
  }
  const gateway = await startGateway();
  return { ...team, gateway, startGateway, client: await gateway.clientOf("b") };
}

export const messageOf = (text, more) => ({ messageId: text, role: "ROLE_USER", parts: [{ text }], ...more });

export function requestOf(text, more, configuration) {
  return SendMessageRequest.fromJSON({ message: messageOf(text, more), configuration });
}

export const stateOf = ({ status }) => TaskState[status.state].replace("TASK_STATE_", "");
export const textOf = ({ parts }) => parts.map(({ content }) => content.value).join("");

/** Reads a stream up to the first event that passes `test`, or to its end, and returns the payloads that it read. */
export async function readUntil(stream, test = () => false) {
  const read = [];
  for (let next = await stream.next(); !next.done; next = await stream.next()) {
    read.push(next.value.payload.value);
    if (test(read.at(-1))) break;
  }
  return read;
}
