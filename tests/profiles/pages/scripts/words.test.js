import assert from "node:assert/strict";
import { test } from "node:test";

import { script } from "./page.js";

const { counted, percent, percentRange } = await script("shared/words");

test("a share that is not zero never reads as zero", () => {
  assert.deepEqual([0, 0.004, 0.754, 1].map(percent), ["0%", "<1%", "75%", "100%"]);
});

test("a range is in words where its ends would read oddly", () => {
  assert.equal(percentRange(0.55, 0.95), "55 to 95%");
  assert.equal(percentRange(0.399, 0.401), "about 40%");
  assert.equal(percentRange(0, 0.003), "under 1%");
  assert.equal(percentRange(0.997, 1), "over 99%");
});

test("a noun agrees with its count", () => {
  const paper = { one: "paper", many: "papers" };
  assert.deepEqual([counted(1, paper), counted(1200, paper)], ["1 paper", "1,200 papers"]);
});
