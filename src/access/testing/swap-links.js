// Run as a second process: swaps each PATH with the link at PATH.link, and back, until its parent is gone.
import { renameSync } from "node:fs";

const parent = process.ppid;
const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

console.log("swapping");
for (let round = 0; process.ppid === parent; round++) {
  const path = process.argv[2 + (round % (process.argv.length - 2))];
  renameSync(path, `${path}.real`);
  renameSync(`${path}.link`, path);
  pause(round % 2 === 0 ? 0 : 0.1);
  renameSync(path, `${path}.link`);
  renameSync(`${path}.real`, path);
  // The calm spells let some calls through, and end in the middle of others.
  pause(round % 40 === 0 ? 40 : 0.1);
}
