// Papers and people as rows of a list.

import { address, make, notice, withSeparators } from "../shared/dom.js";
import { counted, formatNumber } from "../shared/words.js";
import { bestScore, highestScore, papers, people, weakPapers, works } from "./data.js";
import { assignedTo, isFull, reviewersOf } from "./decisions.js";

/** @type {Noun} */
export const PAPERS = { one: "paper", many: "papers" };

/** @param {number} paper */
export const paperAddress = (paper) => address("paper", [["id", papers[paper].id]]);
/** @param {number} person */
export const reviewerAddress = (person) => address("reviewer", [["id", people[person].id]]);
/** @param {number} paper */
export const paperLink = (paper) => make("a", { href: paperAddress(paper) }, papers[paper].title);
/** @param {number} person */
export const reviewerLink = (person) =>
  make("a", { href: reviewerAddress(person) }, people[person].name);

/** @param {string} text @param {string} [kind] */
export const badge = (text, kind = "") => make("span", `badge ${kind}`, text);

/**
 * A number over a bar.
 * @param {string} text
 * @param {number} share
 * @param {string} title
 */
function gauge(text, share, title) {
  const filled = make("i");
  filled.style.width = `${100 * Math.min(Math.max(share, 0), 1)}%`;
  return make("div", { className: "gauge", title }, text, make("span", "", filled));
}

/** @param {number} score */
export const affinity = (score) => gauge(formatNumber(score, 2), score / highestScore, "Affinity");

/** @param {number} person */
export function load(person) {
  const count = assignedTo[person].length;
  const { limit } = people[person];
  return limit ? `${count} of ${counted(limit, PAPERS)}` : counted(count, PAPERS);
}

/**
 * @param {import("../shared/dom.js").Child[]} head
 * @param {import("../shared/dom.js").Child[]} facts
 * @param {Node} aside
 * @param {Node} [below]
 */
export const entry = (head, facts, aside, below) =>
  make(
    "li",
    "entry",
    make("div", "", make("b", "", head), make("small", "", withSeparators(facts))),
    aside,
    below,
  );

/**
 * The reason for a name.
 * @param {number[]} nearest
 */
const nearestWorks = (nearest) =>
  make(
    "ul",
    { className: "works", ariaLabel: "Their nearest papers" },
    nearest.map((work) =>
      make("li", "", works[work].title, works[work].year && ` (${works[work].year})`),
    ),
  );

/** @param {Candidate} candidate */
const marks = ([, , , isFixed, bid, overruled]) => [
  bid && badge(`bid: ${bid}`),
  overruled ? badge("conflict", "warning") : isFixed && badge("fixed"),
];

/** @param {Candidate} candidate @param {number} shown how many of their papers */
export function candidateRow(candidate, shown) {
  const [person, score, nearest, , , overruled] = candidate;
  const { home, limit, papers: own } = people[person];
  const isOver = limit > 0 && assignedTo[person].length > limit;
  const room = isOver
    ? badge("over the limit", "warning")
    : shown === 1 && isFull(person) && badge("full");
  const row = entry(
    [reviewerLink(person), ...marks(candidate), room],
    [home, limit > 0 && load(person), !own && "No paper in the project"],
    affinity(score),
    nearestWorks(nearest.slice(0, shown)),
  );
  if (overruled) row.append(notice(`Forced by --fix, in spite of a conflict. ${overruled}.`));
  return row;
}

/**
 * One of a reviewer's papers.
 * @param {Task} task
 * @param {number} shown
 */
export function taskRow({ paper, candidate }, shown) {
  const [, score, nearest] = candidate;
  const head = [paperLink(paper), ...marks(candidate)];
  return entry(head, [papers[paper].id], affinity(score), nearestWorks(nearest.slice(0, shown)));
}

/** @param {number} paper */
export function paperRow(paper) {
  const { id, assigned } = papers[paper];
  const current = reviewersOf(paper);
  const head = [
    paperLink(paper),
    weakPapers.has(paper) && badge("weak", "warning"),
    current.some(([, , , , , overruled]) => overruled) && badge("conflict", "warning"),
    current.length < assigned.length && badge("open place", "warning"),
  ];
  return entry(
    head,
    [id, ...current.map(([person]) => reviewerLink(person))],
    affinity(bestScore(paper)),
  );
}

/** @param {number} person */
export function reviewerRow(person) {
  const { home, limit, papers: own } = people[person];
  const amount = gauge(load(person), assignedTo[person].length / (limit || 1), "Load");
  return entry([reviewerLink(person)], [home, `${formatNumber(own)} of their own`], amount);
}
