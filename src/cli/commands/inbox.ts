import type { Command } from "commander";
import { readRequest } from "../../protocol/payloads.js";
import { messageRoutes } from "../../protocol/routes/messages.js";
import type { Cli } from "../context.js";
import { indent, when } from "../output.js";

export function define(command: Command, cli: Cli): void {
  command.action(async () => {
    const notes = await cli.server.call(messageRoutes.inbox);
    const lines = notes.flatMap(({ envelope }) => [
      `Note from ${envelope.senderPrincipalId}, ${when(envelope.createdAt)}:`,
      ...indent(readRequest(envelope.payload).text),
    ]);
    cli.showWire(notes, lines.length === 0 ? ["Your inbox is empty."] : lines);
  });
}
