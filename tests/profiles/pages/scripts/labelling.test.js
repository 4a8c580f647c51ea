import assert from "node:assert/strict";
import { test } from "node:test";

import { script } from "./page.js";

// A live page with no storage, whose server never answers.
document.querySelector = () => null;
Object.assign(globalThis, { dispatchEvent() {}, location: {}, history: {} });
Object.defineProperty(globalThis, "localStorage", { value: null });
Object.defineProperty(globalThis, "navigator", { value: { locks: { request: async () => {} } } });
// Node has it from version 21.
Map.groupBy ??= (items, keyOf) =>
  new Map(items.map(keyOf).map((key) => [key, items.filter((item) => keyOf(item) === key)]));

const { answer, isSkipped, labelOf, undoAnswer } = await script("explorer/label/answers");
const { heldAnswers, release } = await script("explorer/label/outbox");
const { setLabelling } = await script("explorer/label/state");
const { typedLabel } = await script("explorer/label/topics");

function setProject(topics, labels = []) {
  setLabelling({ topics: topics.map((name) => ({ name, former: [] })), labels, skipped: [] });
}

for (const [typed, label] of [
  ["1;2", "Kelp; Sea ice"],
  [" 2 ; 1; ", "Sea ice; Kelp"],
  ["1, 2", "Kelp; Sea ice"],
  ["1 2+0", "Kelp; Sea ice; Other"],
  ["1; sea  ICE; Krill", "Kelp; Sea ice; Krill"],
  ["1; kelp", "Kelp"],
  ["1;9", ""],
  ["12", ""],
  ["42;1", "42; Kelp"],
  ["2020; 5G; 9/11", "2020; 5G; 9/11"],
]) {
  test(`typing “${typed}” gives “${label}”`, () => {
    setProject(["Kelp", "Sea ice", "42"]);
    assert.equal(typedLabel(typed), label);
  });
}

test("stored answers are undone one after another, before the server has heard of it", () => {
  setProject(["A", "B", "C"], [{ id: "p", topic: "A" }]);
  for (const topic of ["B", "C"]) answer("label", { id: "p" }, topic);
  answer("skip", { id: "q" });
  heldAnswers().forEach(release);
  setLabelling({ topics: [], labels: [{ id: "p", topic: "C" }], skipped: ["q"] });

  const steps = [1, 2, 3, 4].map(() => [undoAnswer(), labelOf("p"), isSkipped("q")]);
  assert.deepEqual(steps, [
    ["q", "C", false],
    ["p", "B", false],
    ["p", "A", false],
    [undefined, "A", false],
  ]);
});
