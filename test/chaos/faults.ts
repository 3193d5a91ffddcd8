import { setTimeout as sleep } from "node:timers/promises";

/** An answer that follows a commit. */
const HTTP_SUCCESS = /^HTTP\/1\.1 20[14] /;
const POSTGRES_COMMIT = /COMMIT\0/;

async function killAndRestart(victim, downMs, signal = "SIGKILL") {
  await victim.stop(signal);
  await sleep(downMs);
  await victim.start();
}

function wireFaults(name, wire, answer) {
  return [
    { name: `cut ${name}`, targets: [wire], strike: () => wire.cut() },
    { name: `stall ${name}`, targets: [wire], strike: (_, ms) => wire.stall(ms * 4) },
    { name: `delay ${name}`, targets: [wire], strike: (_, ms) => wire.delay(ms * 2, 40) },
    { name: `lose an answer of ${name} after its commit`, targets: [wire], strike: () => wire.lose(answer, 3000) },
  ];
}

/** `strike(target, ms)` resolves when the fault is over: to false if it found nothing to hit. */
export function faultsOf({ servers, people, wire, database }, traffic) {
  const { postgres } = database;
  return [
    { name: "kill a server", targets: servers, strike: killAndRestart },
    { name: "kill a bridge", targets: people.map(({ bridge }) => bridge), strike: killAndRestart },
    {
      name: "revoke a grant",
      targets: traffic.lanes,
      strike: (lane, ms) => traffic.revoke(lane, ms % 2 ? lane.owner : lane.asker),
    },
    ...wireFaults("the server", wire, HTTP_SUCCESS),
    ...(postgres
      ? [
          {
            name: "restart or crash PostgreSQL",
            targets: [postgres],
            strike: (_, ms) => killAndRestart(postgres, ms, ms % 2 ? "SIGINT" : "SIGQUIT"),
          },
          ...wireFaults("PostgreSQL", database.wire, POSTGRES_COMMIT),
        ]
      : []),
  ];
}
