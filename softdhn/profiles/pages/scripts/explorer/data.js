// The page's data. In the live page it is replaced whenever the model has learned more.

import { embeddedData } from "../shared/dom.js";

/** @type {Contents | null} */
export const embeddedContents = await embeddedData();
export const isLive = !embeddedContents;
export const WHOLE = 10000;
export const OTHER = "Other";

/** @type {Contents} */
export let data;
/** @type {People} */
export let people;
/** @type {Papers} */
export let papers;
/** @type {Topic[]} */
export let topics;
/** @type {Contents["nouns"]} */
export let nouns;
/** @type {number[]} */
export let everyone;
/** @type {number[]} */
export let allTopics;

/** @param {Contents} contents */
export function setContents(contents) {
  data = contents;
  ({ people, papers, topics, nouns } = contents);
  everyone = [...people.ids.keys()];
  allTopics = [...topics.keys()];
}

/**
 * What `compute` gives, worked out when it is first needed and again for new data.
 * @template Value
 * @param {() => Value} compute
 */
export function cachedForData(compute) {
  /** @type {{from: Contents, value: Value} | undefined} */
  let kept;
  return () => {
    if (kept?.from !== data) kept = { from: data, value: compute() };
    return kept.value;
  };
}

/** The person and the paper of each membership, and each person's memberships. */
export const memberships = cachedForData(() => {
  const person = papers.people.flat();
  const paper = papers.people.flatMap((own, each) => own.map(() => each));
  const ofPerson = everyone.map(() => /** @type {number[]} */ ([]));
  person.forEach((each, membership) => ofPerson[each].push(membership));
  return { person, paper, ofPerson };
});

/** @param {number} person */
export const papersOf = (person) =>
  memberships().ofPerson[person].map((each) => memberships().paper[each]);

/** Whatever is counted of a person: papers, or an item's ratings. */
export const activityNoun = () => (data.known === "ratings" ? nouns.topic : nouns.paper);

/** @param {string} cell */
export const entriesOf = (cell) => (cell ? cell.split("; ") : []);

/**
 * The commonest first.
 * @param {number[]} things
 * @returns {[thing: number, count: number][]}
 */
export function countsByFrequency(things) {
  const counts = new Map();
  for (const thing of things) counts.set(thing, (counts.get(thing) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
}

/**
 * The places that a person has given as theirs, the commonest first.
 * @param {Places | null} places
 * @param {number} person
 */
export const placesOf = (places, person) =>
  places
    ? countsByFrequency(
        memberships().ofPerson[person].flatMap((each) => places.ofMemberships[each]),
      ).map(([place]) => place)
    : [];

/**
 * The name of the commonest, or "".
 * @param {Places | null} places
 * @param {number} person
 */
export const homeOf = (places, person) => places?.names[placesOf(places, person)[0]] ?? "";

/**
 * One subject's shares from a table of them.
 * @param {number[]} table
 * @param {number} row
 */
export const sharesIn = (table, row) =>
  allTopics.map((topic) => table[row * topics.length + topic] / WHOLE);

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {number} person @param {number} topic */
export const shareOf = (person, topic) => people.shares[person * topics.length + topic] / WHOLE;

/**
 * Whether a person's shares may be far out, or it is not known how far.
 * @param {number} person
 */
export const isGuess = (person) => people.areVague[person] || people.radii[person] === null;

/** @param {number} topic */
export const isOther = (topic) => topics[topic].name === OTHER;

/**
 * The user's own topics, by `size`, and then Other.
 * @param {(topic: number) => number} size
 */
export const topicsBy = (size) =>
  allTopics.toSorted((a, b) => Number(isOther(a)) - Number(isOther(b)) || size(b) - size(a));

/** Ratings stay in their order; topics go by size. */
export const topicOrder = cachedForData(() =>
  data.positions ? allTopics : topicsBy((topic) => topics[topic].expected),
);

/** @param {string} name */
export const topicNamed = (name) => topics.findIndex((topic) => topic.name === name);

/**
 * Whether the model gives a topic to none of the papers whose topic it guesses.
 * @param {number} topic
 */
export function isNeverFound(topic) {
  const guessOf = (/** @type {number} */ paper) =>
    papers.known[paper] ? undefined : papers.topics[paper][0]?.[0];
  const isFound = papers.ids.some((_, paper) => guessOf(paper) === topic);
  return !isFound && papers.ids.some((_, paper) => guessOf(paper) !== undefined);
}

/**
 * How many of each rating an item was given.
 * @param {number} person
 */
export const ratingsOf = (person) =>
  people.ratings.slice(person * topics.length, (person + 1) * topics.length);

/** @param {number} person */
export const meanRating = (person) =>
  sum((data.positions ?? []).map((value, topic) => value * shareOf(person, topic)));

/**
 * How many of these papers are known to be in each topic, and how many are expected to be.
 * @param {number[]} some
 */
export function topicCounts(some) {
  const known = topics.map(() => 0);
  const expected = topics.map(() => 0);
  for (const paper of some) {
    for (const [topic, share] of papers.topics[paper]) {
      expected[topic] += share / WHOLE;
      if (papers.known[paper]) known[topic] += share / WHOLE;
    }
  }
  return { known, expected };
}
