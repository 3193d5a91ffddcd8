import type { Delivery } from "../../protocol/delivery.js";
import type { Cli } from "../context.js";
import { indent } from "../output.js";
import { caveatsOf, type Outcome } from "./outcome.js";

export function outcomeLines({ answer, failure }: Outcome): string[] {
  return [
    ...(answer ? ["Answer:", ...indent(answer.text), ...caveatsOf(answer)] : []),
    ...(failure ? [`No answer (${failure.reason}):`, ...indent(failure.text)] : []),
  ];
}

export function deliveryFields(delivery: Delivery): Record<string, string | undefined> {
  const { messageId, status, resultCode, adapterLabel, turn } = delivery;
  return {
    Message: messageId,
    Delivery: [status, resultCode && `(${resultCode})`, adapterLabel].filter(Boolean).join(" "),
    Turn: turn?.state,
  };
}

export function sentLines(cli: Cli, receipt: { messageId: string; duplicate: boolean }): string[] {
  const { messageId, duplicate } = receipt;
  return [
    duplicate ? `Already sent as ${messageId}.` : `Sent as ${messageId}.`,
    `Read the answer: ${cli.command("watch", messageId)}`,
  ];
}
