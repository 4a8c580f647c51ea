// A person, a paper or a place as one row of a list.

import { card, longList, make, withSeparators } from "../shared/dom.js";
import { capitalise, counted, formatNumber, percent } from "../shared/words.js";
import {
  activityNoun,
  allTopics,
  data,
  homeOf,
  isGuess,
  meanRating,
  nouns,
  papers,
  papersOf,
  people,
  sharesIn,
  topics,
  topicsBy,
  WHOLE,
} from "./data.js";
import { colourClass, paperLink, personLink, placeLink, topicTag } from "./parts.js";

const SECOND_GUESS = 0.25; // from which it is shown beside the first

/** @param {number} count */
export const activityInWords = (count) => counted(count, activityNoun());

/**
 * A histogram at the size of a word.
 * @param {number[]} shares
 */
function miniHistogram(shares) {
  const shown = data.positions
    ? allTopics
    : topicsBy((topic) => shares[topic]).filter((topic) => shares[topic] >= 0.02);
  const parts = shown.map((topic) => {
    const part = make("i", colourClass(topic));
    if (data.positions) part.style.height = `${(100 * shares[topic]) / Math.max(...shares)}%`;
    else part.style.width = `${100 * shares[topic]}%`;
    return part;
  });
  return make(
    "span",
    { className: data.positions ? "columns" : "strip", ariaHidden: "true" },
    parts,
  );
}

/**
 * A histogram in words. The user's own topics come before Other.
 * @param {number[]} shares
 */
function topicsInWords(shares) {
  const notable = topicsBy((topic) => shares[topic]).filter((topic) => shares[topic] >= 0.1);
  const named = notable.length
    ? notable.slice(0, 2)
    : topicsBy((topic) => shares[topic]).slice(0, 1);
  return named.map((topic) => `${topics[topic].name}\u00a0${percent(shares[topic])}`).join(", ");
}

/** @param {number} person */
export function profileInWords(person) {
  if (data.positions) return `expected ${nouns.topic.one} ${formatNumber(meanRating(person), 2)}`;
  const words = topicsInWords(sharesIn(people.shares, person));
  return words && isGuess(person) ? `perhaps ${words}` : words;
}

/**
 * @param {Node} link
 * @param {(string | false)[]} facts
 * @param {number[]} shares
 * @param {string} [remark]
 */
const profileRow = (link, facts, shares, remark) =>
  make(
    "li",
    "person",
    make("div", "", link, make("small", "", withSeparators(facts))),
    make(
      "div",
      "aside",
      shares.length > 0 && miniHistogram(shares),
      remark && make("small", "", remark),
    ),
  );

/** @param {number} person @param {string} [remark] */
export const personRow = (person, remark) =>
  profileRow(
    personLink(person),
    [
      activityInWords(people.counts[person]),
      homeOf(data.institutions, person),
      profileInWords(person),
    ],
    sharesIn(people.shares, person),
    remark,
  );

/** @param {import("./parts.js").PlaceKind} kind @param {number} place */
export function placeRow(kind, place) {
  const places = /** @type {Places} */ (data[kind]);
  const hasTopics = places.shares.length > 0; // only if the papers do
  const shares = hasTopics ? sharesIn(places.shares, place) : [];
  return profileRow(
    placeLink(kind, place),
    [
      activityInWords(places.counts[place]),
      places.countries[place],
      hasTopics && topicsInWords(shares),
    ],
    shares,
  );
}

/**
 * Enough to tell namesakes apart.
 * @param {number} person
 */
export function personDetails(person) {
  const own = papersOf(person).sort((a, b) => papers.years[b] - papers.years[a]);
  const latest = own.length > 0 && `${own.length > 1 ? "such as " : ""}“${papers.titles[own[0]]}”`;
  return [activityInWords(people.counts[person]), homeOf(data.institutions, person), latest]
    .filter(Boolean)
    .join(" · ");
}

/** @param {number} paper */
export function paperRow(paper) {
  const isKnown = papers.known[paper];
  const tags = papers.topics[paper]
    .filter(([, share], index) => isKnown || !index || share / WHOLE >= SECOND_GUESS)
    .map(([topic, share]) =>
      topicTag(topic, isKnown ? "known" : `inferred, ${percent(share / WHOLE)}`, isKnown),
    );
  const year = papers.years[paper] > 0 && make("span", "year", String(papers.years[paper]));
  return make("li", "paper", paperLink(paper), make("div", "tags", year, tags));
}

/**
 * The newest first.
 * @param {number[]} some
 * @param {number} step
 */
export const papersCard = (some, step) =>
  some.length > 0 &&
  card(
    capitalise(nouns.paper.many),
    longList(
      some.toSorted(
        (a, b) =>
          papers.years[b] - papers.years[a] || Number(papers.known[b]) - Number(papers.known[a]),
      ),
      paperRow,
      step,
    ),
  );
