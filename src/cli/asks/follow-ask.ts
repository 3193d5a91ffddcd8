import { CcdError, hasCode } from "../../protocol/errors.js";
import { type Ask, type AskUpdate, askRoutes } from "../../protocol/local-api/asks.js";
import { whyOffline } from "../checks.js";
import type { Cli } from "../context.js";
import { note, when } from "../output.js";
import { runningBridge } from "../own-route.js";
import { showOutcome, stdoutAnswer } from "./outcome.js";
import { howToFollow, Patience } from "./patience.js";

/** Ends early on abort, and when the bridge goes away. */
async function* updatesOf(cli: Cli, id: string, signal: AbortSignal): AsyncGenerator<AskUpdate> {
  try {
    for await (const batch of cli.bridge.stream(askRoutes.watch, { params: { id }, signal, timeoutMs: 0 }))
      yield* batch;
  } catch (error) {
    if (!hasCode(error, "bridge_not_running")) throw error;
  }
}

/** In words, what an open ask waits for. */
export async function awaitedBy(cli: Cli, { waiting }: Ask): Promise<string | undefined> {
  if (!waiting) return undefined;
  const bridge = waiting.for === "server" && (await runningBridge(cli));
  if (bridge) return [waiting.text, whyOffline(cli, bridge)].join(" ").trim();
  return waiting.until ? `${waiting.text} It expires ${when(waiting.until)}.` : waiting.text;
}

/** Prints an ask's progress, and its answer as it is written. Without `wait`, only until the server has had its say. */
export async function followAsk(cli: Cli, id: string, options: { timeout: number; wait?: boolean }): Promise<void> {
  const patience = new Patience(options.timeout);
  const writer = stdoutAnswer();
  let awaited: string | undefined;
  let waitCode: string | undefined = "sending";
  for await (const update of updatesOf(cli, id, patience.signal)) {
    if (update.type === "reset") writer.reset();
    if (update.type === "delta" && !cli.json) writer.delta(update.text);
    if (update.type !== "ask") continue;
    const { ask } = update;
    if (ask.state !== "open") return showOutcome(cli, ask, writer);
    // Sending takes a moment, and an answer that is arriving speaks for itself.
    if (ask.waiting?.for === waitCode || ask.waiting?.for === "sending") continue;
    waitCode = ask.waiting?.for;
    awaited = await awaitedBy(cli, ask);
    if (awaited && !(waitCode === "runtime" && writer.started)) writer.remark(awaited);
    if (options.wait === false) {
      note(...howToFollow(cli, ask.id));
      return cli.show(ask, [ask.id]);
    }
  }
  if (patience.readerLeft) return;
  writer.abandon();
  if (patience.signal.aborted) throw patience.ranOut(cli, id, awaited);
  const afterwards = `Once it runs again: ${cli.command("watch", id)}`;
  throw new CcdError("bridge_not_running", `The bridge stopped. The ask is kept in its spool.\n${afterwards}`);
}
