import { FAKE_ADAPTER_LABEL, FAKE_ADAPTER_PREFIX } from "../../protocol/endpoints.js";
import type { ReplyPayload } from "../../protocol/payloads.js";
import type { RuntimeAdapter } from "../../runtimes/adapter.js";
import type { BridgeContext } from "../context.js";
import { failurePayload, type TurnEnding } from "./store.js";

export function adapterLabel(adapter: RuntimeAdapter): string | undefined {
  return adapter.adapterVersion.startsWith(FAKE_ADAPTER_PREFIX) ? FAKE_ADAPTER_LABEL : undefined;
}

function signed({ adapter }: BridgeContext, payload: ReplyPayload): ReplyPayload {
  return { ...payload, source: adapter.runtime, adapterLabel: adapterLabel(adapter) };
}

export function answered(context: BridgeContext, text: string, more?: Pick<ReplyPayload, "answeredBy">): TurnEnding {
  return { now: context.clock.now(), reply: signed(context, { text, ...more }) };
}

/** The asker gets the reason in our own words, never what the runtime printed. */
export function failed(context: BridgeContext, reason: string, text?: string): TurnEnding {
  return { now: context.clock.now(), reason, reply: signed(context, failurePayload(reason, text)) };
}
