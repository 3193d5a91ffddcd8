import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";

/** A TCP balancer on loopback that deals connections to `ports` in turn, and misbehaves when told to. */
export async function startWire(ports) {
  const sockets = new Set();
  let dealt = 0;
  let hindrance = null;
  let losing = null;

  async function relay(from, to, isAnswer) {
    for await (const chunk of from) {
      await hindrance?.();
      if (isAnswer && losing?.pattern.test(chunk.toString("latin1"))) return losing.lost();
      to.write(chunk);
    }
  }

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", port: ports[dealt++ % ports.length], noDelay: true });
    const pair = [client, upstream];
    for (const socket of pair) sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
    const hangUp = () => pair.map((socket) => socket.destroySoon());
    relay(client, upstream, false).then(hangUp, hangUp);
    relay(upstream, client, true).then(hangUp, hangUp);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    server.close();
    cut();
  });

  async function hinder(ms, wait) {
    const over = sleep(ms);
    hindrance = () => wait(over);
    await over;
    hindrance = null;
  }

  return {
    port: server.address().port,
    cut,
    stall: (ms) => hinder(ms, (over) => over),
    delay: (ms, eachMs) => hinder(ms, () => sleep(eachMs)),
    /** Hangs up in place of the next answer that matches. Resolves to whether one came within `ms`. */
    async lose(pattern, ms) {
      const happened = await new Promise((resolve) => {
        losing = { pattern, lost: () => resolve(true) };
        setTimeout(resolve, ms, false);
      });
      losing = null;
      return happened;
    },
  };
}
