// The match, and what follows from it for each person.

import { embeddedData } from "../shared/dom.js";

/** @type {MatchContents} */
export const {
  summary,
  cautions,
  weakBelow,
  weak,
  unchecked,
  papers,
  reviewerCount,
  people,
  works,
} = await embeddedData();

/** @param {"assigned" | "runnersUp"} role */
function byPerson(role) {
  /** @type {{paper: number, candidate: Candidate}[][]} */
  const found = people.map(() => []);
  papers.forEach((own, paper) =>
    own[role].forEach((candidate) => found[candidate[0]].push({ paper, candidate })),
  );
  return found.map((own) => own.sort((a, b) => b.candidate[1] - a.candidate[1]));
}

export const assignedTo = byPerson("assigned");
export const runnerUpFor = byPerson("runnersUp");
export const allPapers = [...papers.keys()];
export const reviewers = [...Array(reviewerCount).keys()].sort((a, b) =>
  people[a].name.localeCompare(people[b].name),
);
export const highestScore = papers.reduce(
  (most, paper) => Math.max(most, paper.assigned[0][1]),
  0.01,
);
export const weakPapers = new Set(weak);
