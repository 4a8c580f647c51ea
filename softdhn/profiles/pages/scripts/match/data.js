// The match, and what follows from it for each person.

import { embeddedData } from "../shared/dom.js";

/** @type {MatchContents} */
export const {
  match,
  round,
  takenIn,
  changes,
  roster,
  summary,
  cautions,
  weakBelow,
  weak,
  crowded,
  unchecked,
  papers,
  reviewerCount,
  people,
  works,
} = await embeddedData();

/** @type {Task[][]} */
export const runnerUpFor = people.map(() => []);
papers.forEach((own, paper) =>
  own.runnersUp.forEach((candidate) => runnerUpFor[candidate[0]].push({ paper, candidate })),
);
for (const tasks of runnerUpFor) tasks.sort((a, b) => b.candidate[1] - a.candidate[1]);

export const paperNumbers = new Map(papers.map(({ id }, paper) => [id, paper]));
export const personNumbers = new Map(people.map(({ id }, person) => [id, person]));
/** @param {number} paper */
export const bestScore = (paper) => Math.max(...papers[paper].assigned.map(([, score]) => score));
export const allPapers = [...papers.keys()];
export const reviewers = [...Array(reviewerCount).keys()].sort((a, b) =>
  people[a].name.localeCompare(people[b].name),
);
export const highestScore = allPapers.reduce(
  (most, paper) => Math.max(most, bestScore(paper)),
  0.01,
);
export const weakPapers = new Set(weak);
