import * as z from "zod";
import { VERSION } from "../../base/version.js";
import { CcdError } from "../../protocol/errors.js";

/** The code of the error that a request rejects with when Codex itself refused it. */
export const REFUSED = "codex_refused";

const messageSchema = z.object({
  id: z.union([z.number(), z.string()]).optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

interface Handlers {
  notified?(method: string, params: unknown): void;
  /** Gives undefined to refuse. Without this handler, requests are left for another client to answer. */
  asked?(method: string, params: unknown): Promise<unknown>;
}

/** A client of `codex app-server`, whose JSON-RPC leaves out the `jsonrpc` field. */
export class Rpc {
  readonly #send: (message: unknown) => void;
  readonly #handlers: Handlers;
  readonly #pending = new Map<number | string, { resolve(result: unknown): void; reject(error: Error): void }>();
  #lastId = 0;
  #ended: Error | undefined;

  constructor(send: (message: unknown) => void, handlers: Handlers = {}) {
    this.#send = send;
    this.#handlers = handlers;
  }

  async initialize(): Promise<void> {
    const clientInfo = { name: "ccd", version: VERSION };
    // Dynamic tools are part of the experimental API.
    await this.request("initialize", { clientInfo, capabilities: { experimentalApi: true } }, z.unknown());
    this.#send({ method: "initialized" });
  }

  async request<T>(method: string, params: unknown, schema: z.ZodType<T>): Promise<T> {
    if (this.#ended !== undefined) throw this.#ended;
    const id = ++this.#lastId;
    const result = await new Promise((resolve, reject) => {
      this.#pending.set(id, { resolve, reject });
      this.#send({ id, method, params });
    });
    const parsed = schema.safeParse(result);
    if (!parsed.success)
      throw new Error(`Codex's answer to ${method} was not understood: ${z.prettifyError(parsed.error)}`);
    return parsed.data;
  }

  receive(message: unknown): void {
    const { id, method, params, result, error } = messageSchema.safeParse(message).data ?? {};
    if (method !== undefined) {
      if (id === undefined) this.#handlers.notified?.(method, params);
      else void this.#answer(id, method, params);
    } else if (id !== undefined) {
      if (error === undefined) this.#pending.get(id)?.resolve(result);
      else this.#pending.get(id)?.reject(new CcdError(REFUSED, error.message));
      this.#pending.delete(id);
    }
  }

  /** The other side is gone: every open and later request rejects with `error`. */
  end(error: Error): void {
    this.#ended = error;
    for (const { reject } of this.#pending.values()) reject(error);
    this.#pending.clear();
  }

  async #answer(id: number | string, method: string, params: unknown): Promise<void> {
    if (this.#handlers.asked === undefined) return;
    const result = await this.#handlers.asked(method, params);
    const refusal = { code: -32601, message: "ccd permits nothing but its own tools." };
    this.#send(result === undefined ? { id, error: refusal } : { id, result });
  }
}
