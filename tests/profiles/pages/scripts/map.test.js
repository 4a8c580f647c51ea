import assert from "node:assert/strict";
import { test } from "node:test";

import { script, setPage } from "./page.js";

const { captionsOf, namedAt } = await script("explorer/map/painting");
const { pointsOf } = await script("explorer/map/points");

/** Heaps of points, each as its group, its number of points, and where it lies. */
function scene(...heaps) {
  const all = heaps.flatMap(([group, count, x, y]) => Array(count).fill({ group, x, y }));
  const points = {
    names: all.map((_, point) => `Person ${point}`),
    groups: ["moss", "ferns"].map((name) => ({ name, hasRegion: true })),
    groupOf: all.map(({ group }) => group),
  };
  return [points, { point: [...all.keys()], x: all.map(({ x }) => x), y: all.map(({ y }) => y) }];
}

test("a printed name leads to its own point, also where it covers another", () => {
  const captions = captionsOf(...scene([0, 1, 200, 200], [0, 1, 225, 187]), 400, 400, true);
  assert.equal(namedAt(captions, 225, 187), 0);
  assert.equal(namedAt(captions, 225, 250), undefined);
});

test("a topic is named where it leads, and nowhere if it leads nowhere", () => {
  const crowd = [
    [0, 90, 100, 100],
    [1, 30, 100, 100],
  ];
  const where = (...heaps) =>
    captionsOf(...scene(...heaps), 400, 400, false).map(({ text, x }) => [text, x < 200]);
  assert.deepEqual(where(...crowd, [1, 5, 300, 300]), [
    ["moss", true],
    ["ferns", false],
  ]);
  assert.deepEqual(where(...crowd), [["moss", true]]);
});

test("rated items are coloured by fifths of their expected rating", () => {
  const people = Array.from({ length: 10 }, (_, n) => ({ shares: [1 - n / 100, n / 100] }));
  setPage({ people, topics: ["3", "4"], positions: [3, 4] });
  const { groups, groupOf } = pointsOf({ people: [] }, "people");
  assert.deepEqual(groupOf, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]);
  assert.equal(groups[4].name, "3.08 to 3.09");
  assert.equal(new Set(groups.map(({ tint }) => tint)).size, 5);
});
