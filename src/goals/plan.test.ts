import { expect, test } from "vitest";
import { parseInput } from "../base/json-body.js";
import { goalPlanSchema } from "./plan.js";

const subtask = (id, more) => ({ id, target: "@ben", task: "t", expectedOutput: "o", ...more });
const parse = (...subtasks) => parseInput(goalPlanSchema, { goalId: "g", objective: "o", subtasks });

test.each([
  [[], "subtasks: must hold 1 to 10 subtasks"],
  [Array.from({ length: 5000 }, (_, index) => subtask(`s${index}`)), "subtasks: must hold 1 to 10 subtasks"],
  [[subtask("Upper")], "subtasks.0.id: must be 1-64 of"],
  [[subtask("a"), subtask("b", { task: " \n" })], "subtasks.1.task: must not be blank"],
  [[subtask("a", { expectedOutput: "x".repeat(1001) })], "subtasks.0.expectedOutput: Too big"],
  [[subtask("a"), subtask("a")], 'subtasks.1.id: "a" is the id of an earlier subtask'],
  [[subtask("a", { dependsOn: ["z"] })], 'subtasks.0.dependsOn: no subtask has the id "z"'],
  [[subtask("a", { dependsOn: ["a"] })], "subtasks.0.dependsOn: a cycle: a -> a"],
  [
    [subtask("a", { dependsOn: ["b"] }), subtask("b", { dependsOn: ["c"] }), subtask("c", { dependsOn: ["b"] })],
    "subtasks.1.dependsOn: a cycle: b -> c -> b",
  ],
  [[subtask("a", { depends_on: [] })], "subtasks.0.depends_on: is no field; write dependsOn"],
  [[subtask("a", { contextfile: "c.json" })], "subtasks.0.contextfile: is no field; write contextFile"],
])("names the field at fault (%#)", (subtasks, message) => {
  expect(() => parse(...subtasks)).toThrow(message);
});

test("spells text one way, and lets a field of the author's own pass", () => {
  const { subtasks } = parse(subtask(" a ", { task: " cafe\u0301\r\nnow\r\n", comment: "mine" }));
  expect(subtasks[0]).toMatchObject({ id: "a", task: "café\nnow" });
});
