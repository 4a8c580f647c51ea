import assert from "node:assert/strict";
import { test } from "node:test";

import { script, setPage } from "./page.js";

const { leadersIn, placeRanking, ranking, similarTo } = await script("explorer/lookup");
const { neverFoundWarning, rangeInWords } = await script("explorer/ranked");
const { thinnerInWords } = await script("explorer/views/roster");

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

test("a number of papers limits a ranking, and is counted within its years", () => {
  setPage(FIELD);
  assert.deepEqual(ranked({ most: 2 }), [ASH, BIRCH]);
  assert.deepEqual(ranked({ fewest: 2, from: 2007, to: 2010 }), [ASH]);
});

test("places rank within the same years and places as people", () => {
  const [TARN, FELL] = [0, 1];
  const ofPapers = [[TARN], [TARN, FELL], [FELL], [TARN], [TARN], [TARN], [FELL]];
  const institutions = { ids: ["Tarn", "Fell"], countries: ["Peru", "Chad"], ofPapers };
  setPage({ ...FIELD, institutions, countries: { names: ["Peru", "Chad"], ofPapers } });
  const places = (request) => placeRanking("institutions", { chosen: [], ...request });
  assert.deepEqual(places({ chosen: [FERNS], to: 2020 }).order, [TARN, FELL]);
  assert.deepEqual(places({ chosen: [FERNS], from: 2008 }).order, [FELL]);
  const { scores, counts, fractional } = places({ chosen: [MOSS, FERNS], from: 2010 });
  assert.deepEqual(
    [scores, counts, fractional],
    [
      [2, 2],
      [2, 3],
      [1.5, 2.5],
    ],
  );
  assert.deepEqual(places({ country: 0 }).order, [TARN]); // and not its partner abroad
  assert.deepEqual(places({ institution: FELL }).scores, [1, 3]);
});

test("a range is the radius, cut to what the known papers allow", () => {
  const [ash, birch, cedar, dogwood] = FIELD.people;
  setPage({
    ...FIELD,
    people: [ash, birch, { ...cedar, radius: 0.75 }, dogwood],
    papers: FIELD.papers.map((paper) => ({ ...paper, known: paper.year === 2005 })),
  });
  const { range } = ranking({ chosen: [FERNS], excluded: [] });
  assert.deepEqual([range(CEDAR), range(BIRCH)], [{ low: 1, high: 4 }, null]);
  assert.equal(ranking({ chosen: [FERNS], excluded: [], to: 2010 }).range(CEDAR), null);
});

test("a range in words holds the score beside it", () => {
  setPage(FIELD);
  assert.equal(rangeInWords({ low: 21.6, high: 56.001 }, 58), "likely 21 to 56 of 58 papers");
  assert.equal(rangeInWords({ low: 3, high: 3 }, 58), "");
});

test("a topic that only labelled papers have is warned of", () => {
  setPage({
    ...FIELD,
    papers: FIELD.papers.map((paper) => ({ ...paper, known: paper.topic === "moss" })),
  });
  assert.match(neverFoundWarning([MOSS, FERNS]), /finds moss for no unlabelled paper/);
  setPage({ ...FIELD, papers: FIELD.papers.map((paper) => ({ ...paper, known: true })) });
  assert.equal(neverFoundWarning([MOSS, FERNS]), "");
});

test("a roster whose range lies below the field is called thinner", () => {
  setPage(FIELD);
  const roster = { gaps: [], field: [50, 30, 20], verdicts: ["", "", ""] };
  assert.match(
    thinnerInWords({ ...roster, highs: [45, 70, 10] }),
    /^It is thinner .* in moss, but/,
  );
  assert.match(thinnerInWords({ ...roster, highs: [55, 70, 10] }), /not clearly thinner/);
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
  assert.deepEqual(ranked({ most: 4 }), [GOOD, POOR]);
});
