import { readFileSync } from "node:fs";
import { createParser } from "eventsource-parser";
import { Pool } from "undici";
import { onTestFinished } from "vitest";

export const TEXT = "The quick brown fox jumps over the lazy dog. ".repeat(5).slice(0, 200);
const AT_ONCE = 32;

export function report(what, figure, floor = "") {
  process.stdout.write(`${what.padEnd(56)}${figure.padEnd(32)}${floor}\n`);
}

export const whole = (number) => Math.round(number).toLocaleString("en");
export const ms = (number) => `${number.toFixed(number < 1 ? 2 : 1)} ms`;

/** The lightest client that undici offers, because the driver shares the cores with what it measures. */
export function driver(origin, token, { prefix = "/api/v1", socketPath = undefined } = {}) {
  const pool = new Pool(origin, { connect: { socketPath }, bodyTimeout: 0 });
  onTestFinished(() => pool.destroy());
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const send = (method, path, body, onChunk) =>
    new Promise((resolve, reject) => {
      const chunks = [];
      let status = 0;
      const handler = {
        onRequestStart() {},
        onResponseStart(_, statusCode) {
          status = statusCode;
        },
        onResponseData: (_, chunk) => (onChunk && status === 200 ? onChunk(chunk) : chunks.push(chunk)),
        onResponseEnd() {
          const text = Buffer.concat(chunks).toString();
          if (status >= 300) reject(new Error(`${method} ${path}: ${status} ${text}`));
          else resolve(text && JSON.parse(text));
        },
        onResponseError: (_, error) => reject(error),
      };
      pool.dispatch({ method, path: prefix + path, headers, body: body && JSON.stringify(body) }, handler);
    });
  return {
    get: (path) => send("GET", path),
    post: (path, body = {}) => send("POST", path, body),
    put: (path, body) => send("PUT", path, body),
    /** Resolves when the stream ends. `onOpen` is called for each chunk, the greeting included. */
    stream(path, onEvent, onOpen = () => {}) {
      const parser = createParser({ onEvent: ({ data }) => onEvent(JSON.parse(data)) });
      return send("GET", path, undefined, (chunk) => {
        onOpen();
        parser.feed(chunk.toString());
      });
    },
  };
}

/** Runs `step` `count` times, `width` at once, and resolves to how many it did a second. */
export async function rate(count, step, width = AT_ONCE) {
  let started = 0;
  const start = performance.now();
  const worker = async () => {
    while (started++ < count) await step();
  };
  await Promise.all(Array.from({ length: width }, worker));
  return (count / (performance.now() - start)) * 1000;
}

/** Times `step` one at a time, after a warm-up. A step may return its own time. */
export async function latency(count, step, warmUp = count) {
  const times = [];
  for (let index = -warmUp; index < count; index++) {
    const start = performance.now();
    const own = await step();
    if (index >= 0) times.push(typeof own === "number" ? own : performance.now() - start);
  }
  times.sort((a, b) => a - b);
  return { p50: times[Math.floor(count * 0.5)], p99: times[Math.floor(count * 0.99)] };
}

/** The middle of three runs, after one that warms up. */
export async function medianOfThree(run) {
  await run();
  return [await run(), await run(), await run()].sort((a, b) => a - b)[1];
}

/** Resident kilobytes and CPU milliseconds of a process. Linux only. */
export function usageOf(pid) {
  const [, kilobytes] = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"));
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return { kilobytes: Number(kilobytes), cpuMs: (Number(fields[11]) + Number(fields[12])) * 10 };
}
