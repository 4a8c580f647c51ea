import assert from "node:assert/strict";
import { test } from "node:test";

import { script, setPage } from "./page.js";

const { leadersIn, ranking, similarTo } = await script("explorer/lookup");

const ranked = (request) => ranking({ chosen: [], excluded: [], ...request }).order;

const [MOSS, FERNS] = [0, 1];
const [ASH, BIRCH, CEDAR, DOGWOOD] = [0, 1, 2, 3];
const FIELD = {
  topics: ["moss", "ferns", "Other"],
  people: [
    { shares: [1, 0, 0] },
    { shares: [0.5, 0.5, 0] },
    { shares: [0, 0.75, 0.25] },
    { shares: [0, 0, 1] },
  ],
  papers: [
    { people: [ASH], topic: "moss", year: 2010 },
    { people: [ASH, BIRCH], topic: "moss", year: 2010 },
    { people: [BIRCH], topic: "ferns", year: 2020 },
    ...[2005, 2006, 2007].map((year) => ({ people: [CEDAR], topic: "ferns", year })),
    { people: [CEDAR, DOGWOOD], topic: "Other", year: 2020 },
  ],
};

test("people rank by their papers in the chosen topics, and Other counts only if chosen", () => {
  setPage(FIELD);
  assert.deepEqual(ranked({ chosen: [MOSS] }), [ASH, BIRCH]);
  assert.deepEqual(ranked({ chosen: [FERNS] }), [CEDAR, BIRCH]);
  assert.deepEqual(ranked({}), [CEDAR, ASH, BIRCH]);
  assert.deepEqual(leadersIn(FERNS), [CEDAR, BIRCH]);
});

test("a span of years includes both of its ends", () => {
  setPage(FIELD);
  const { scores } = ranking({ chosen: [], excluded: [], from: 2007, to: 2010 });
  assert.deepEqual(scores, [2, 1, 1, 0]);
});

test("whoever may be a co-author of the person left out is left out too", () => {
  setPage(FIELD);
  assert.deepEqual(ranked({ excluded: [ASH] }), [CEDAR]);
  setPage({ ...FIELD, doubtfulPairs: [[BIRCH, CEDAR]] });
  assert.deepEqual(ranked({ excluded: [ASH] }), []);
});

test("similar people have enough papers to compare", () => {
  setPage(FIELD);
  const { order, percents } = similarTo(ASH);
  assert.deepEqual(order, [BIRCH, CEDAR]);
  assert.deepEqual(percents, [100, 50, 0, 0]);
});

const [GOOD, MIXED, POOR] = [0, 1, 2];
const films = (ratingsOfGood) => ({
  topics: ["1", "3", "5"],
  positions: [1, 3, 5],
  people: [
    { shares: [0.1, 0.4, 0.5], count: ratingsOfGood },
    { shares: [0.4, 0, 0.6], count: 5 },
    { shares: [0.7, 0.2, 0.1], count: 4 },
  ],
});

test("an item with very few ratings is ranked last", () => {
  setPage(films(3));
  assert.deepEqual(ranked({}), [GOOD, MIXED, POOR]);
  setPage(films(2));
  assert.deepEqual(ranked({}), [MIXED, POOR, GOOD]);
});
