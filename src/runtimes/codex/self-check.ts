import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { SECOND } from "../../base/clock.js";
import { messageOf } from "../../protocol/errors.js";
import type { Turn } from "../adapter.js";
import { failure, unlessAborted } from "../failure.js";
import type { Launcher } from "../process/launcher.js";
import { parseJson } from "../process/runtime-process.js";
import { AppServer } from "./app-server.js";
import { homeVariables, writeLockedConfig } from "./private-home.js";
import type { CodexSetup } from "./setup.js";

const LIMIT_MS = 30 * SECOND;

const toolSchema = z.object({ name: z.string().optional(), type: z.string().optional() });
// An entry may be a namespace that holds the tools.
const toolsSchema = z.array(toolSchema.extend({ tools: z.array(toolSchema).optional() })).nullish();
// For some models the tools travel as an item of `input`, and `tools` is empty.
const requestSchema = z.object({ tools: toolsSchema, input: z.array(z.object({ tools: toolsSchema })) });

export interface Subject {
  launcher: Launcher;
  setup: CodexSetup;
  catalog: string;
}

function probeTurn(signal: AbortSignal): Turn {
  const ignore = (): void => {};
  return {
    id: randomUUID(),
    conversationId: randomUUID(),
    sender: { principalId: "ccd", deviceId: "ccd" },
    text: "Self-check.",
    tools: [],
    signal,
    onAccepted: ignore,
    onDelta: ignore,
    onReset: ignore,
  };
}

/** Runs a turn in a scratch home with no login, against a listener of ours, and returns what Codex sent it. */
async function captureRequest({ launcher, setup, catalog }: Subject, model: string): Promise<unknown> {
  let captured: unknown;
  const path = `/${randomUUID()}`;
  const listener = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    if (request.url === `${path}/responses`) captured ??= parseJson(body);
    // A 400 ends the turn with no retry.
    response.writeHead(400).end();
  });
  const home = await mkdtemp(join(setup.home, "..", "tmp", "self-check-"));
  let server: AppServer | undefined;
  try {
    await once(listener.listen(0, "127.0.0.1"), "listening");
    const { port } = z.object({ port: z.number() }).parse(listener.address());
    const provider = { name: "ccd self-check", base_url: `http://127.0.0.1:${port}${path}`, wire_api: "responses" };
    writeLockedConfig(home, { model, model_provider: "ccd", model_providers: { ccd: provider } }, catalog);
    const withoutLogin = Object.entries(setup.env).filter(([name]) => !/^(OPENAI|CODEX)_/.test(name));
    const env = {
      ...Object.fromEntries(withoutLogin),
      ...homeVariables(home),
      NO_PROXY: "127.0.0.1",
      no_proxy: "127.0.0.1",
    };
    server = new AppServer(launcher.command(["app-server"], { env }));
    const turn = probeTurn(AbortSignal.timeout(LIMIT_MS));
    await unlessAborted(server.loggedIn, turn.signal);
    const thread = await unlessAborted(
      server.threads.forConversation(turn, () => {}),
      turn.signal,
    );
    await server.run(turn, thread.id);
    return captured;
  } finally {
    await server?.close();
    listener.close().closeAllConnections();
    await rm(home, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Rejects with `runtime_unsafe` unless this Codex is seen to offer `model` no tool. It spends no model turn. */
export async function proveToolless(subject: Subject, model: string): Promise<void> {
  const codex = `Codex ${subject.launcher.version}`;
  const next = "Update ccd, or install a version of Codex that docs/runtimes.md lists.";
  const request = await captureRequest(subject, model)
    .then((captured) => requestSchema.parse(captured))
    .catch((error: unknown) => {
      const cause = error instanceof z.ZodError ? "it sent no request that ccd can read." : messageOf(error);
      throw failure("runtime_unsafe", `${codex} could not be checked for tools: ${cause}`, next);
    });
  const offered = [request, ...request.input]
    .flatMap(({ tools }) => tools ?? [])
    .flatMap((tool) => tool.tools ?? [tool])
    .map((tool) => tool.name ?? tool.type);
  if (offered.length > 0) {
    throw failure(
      "runtime_unsafe",
      `${codex} offers ${model} tools that ccd cannot turn off: ${offered.join(", ")}.`,
      next,
    );
  }
}
