import { Agent, WebSocket } from "undici";
import * as z from "zod";
import { SECOND } from "../../base/clock.js";
import { unlessAborted } from "../failure.js";
import type { Command } from "../process/runtime-process.js";
import { parseJson, RuntimeProcess } from "../process/runtime-process.js";
import { isSameFolder } from "../same-folder.js";
import { Rpc } from "./rpc.js";
import type { CopiedMessage } from "./threads.js";

const LIMIT_MS = 15 * SECOND;
const NEWEST_TURNS = 50;
/** About 50,000 tokens, which leaves any model room to answer. */
const MOST_CHARACTERS = 200_000;

const daemonSchema = z.object({ socketPath: z.string() });
const loadedSchema = z.object({ data: z.array(z.string()) });
const threadSchema = z.object({
  thread: z.object({
    id: z.string(),
    cwd: z.string(),
    updatedAt: z.number(),
    preview: z.string(),
    ephemeral: z.boolean(),
    parentThreadId: z.string().nullish(),
  }),
});
const itemSchema = z.object({
  type: z.string(),
  text: z.string().catch(""),
  content: z.array(z.object({ text: z.string().catch("") })).catch([]),
});
const turnsSchema = z.object({ data: z.array(z.object({ items: z.array(itemSchema) })) });

function messagesIn({ type, text, content }: z.infer<typeof itemSchema>): CopiedMessage[] {
  if (type === "userMessage") return [{ role: "user", text: content.map((part) => part.text).join("\n") }];
  return type === "agentMessage" ? [{ role: "assistant", text }] : [];
}

/** Sends only requests that read. A turn started here would have all the owner's tools. */
async function readNewest(rpc: Rpc, folder: string): Promise<CopiedMessage[] | undefined> {
  await rpc.initialize();
  const loaded = await rpc.request("thread/loaded/list", {}, loadedSchema);
  const read = await Promise.allSettled(
    loaded.data.map((threadId) => rpc.request("thread/read", { threadId }, threadSchema)),
  );
  const [newest] = read
    .flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value.thread] : []))
    .filter((thread) => thread.preview !== "" && !thread.ephemeral && !thread.parentThreadId)
    .filter((thread) => isSameFolder(thread.cwd, folder))
    .sort((a, b) => b.updatedAt - a.updatedAt);
  if (newest === undefined) return undefined;
  const query = { threadId: newest.id, limit: NEWEST_TURNS, sortDirection: "desc", itemsView: "full" };
  const turns = await rpc.request("thread/turns/list", query, turnsSchema);
  const kept: CopiedMessage[] = [];
  let room = MOST_CHARACTERS;
  for (const { role, text } of turns.data.flatMap((turn) => turn.items.flatMap(messagesIn).reverse())) {
    if (room > 0 && text !== "") kept.unshift({ role, text: text.slice(-room).toWellFormed() });
    room -= text.length;
  }
  return kept;
}

/**
 * What was said in the conversation that the owner has open in exactly `folder`. `askDaemon` prints where their
 * own app server listens. Ours is private and listens nowhere, so none of our threads can be picked.
 */
export async function copyOpenConversation(askDaemon: Command, folder: string): Promise<CopiedMessage[] | undefined> {
  const { data: daemon } = daemonSchema.safeParse(parseJson((await RuntimeProcess.output(askDaemon)).stdout));
  if (daemon === undefined) return undefined;
  const dispatcher = new Agent({ connect: { socketPath: daemon.socketPath } });
  const socket = new WebSocket("ws://localhost/", { dispatcher });
  const rpc = new Rpc((message) => socket.send(JSON.stringify(message)));
  socket.addEventListener("message", ({ data }) => rpc.receive(parseJson(String(data))));
  const opened = new Promise((resolve, reject) => {
    socket.addEventListener("open", resolve);
    socket.addEventListener("close", () => {
      const error = new Error("The owner's Codex closed the connection.");
      rpc.end(error);
      reject(error);
    });
  });
  try {
    return await unlessAborted(
      opened.then(() => readNewest(rpc, folder)),
      AbortSignal.timeout(LIMIT_MS),
    );
  } finally {
    socket.close();
    await dispatcher.destroy();
  }
}
