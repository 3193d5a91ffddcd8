// Stands in for a bridge that is about to be killed: it starts one turn, and prints a line once that is streaming.
import { createAdapter } from "../../../src/runtimes/create-adapter.js";
import { startTurn } from "./turn.js";

const [name, options] = JSON.parse(process.argv[2]);
const turn = startTurn(await createAdapter(name, options), { text: "hang" });
console.log(JSON.stringify(await Promise.race([turn.firstDelta.then(() => "streaming"), turn.result])));
