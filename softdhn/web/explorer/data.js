// The page's data, and the questions that the views ask of it.

import { embedded } from "../shared/contents.js";
import { fold } from "../shared/words.js";

/** @type {Contents} */
export const data = await embedded();
export const { people, papers, topics, questions } = data;
export const WHOLE = 10000;
export const ENOUGH_TO_COMPARE = 3;
export const everyone = people.ids.map((_, person) => person);
export const allTopics = topics.map((_, topic) => topic);

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {number} person @param {number} topic */
export const shareOf = (person, topic) => people.shares[person * topics.length + topic] / WHOLE;

/** @param {number} person */
export const topicsByShare = (person) =>
  allTopics.toSorted((a, b) => shareOf(person, b) - shareOf(person, a));

/** @param {number} person */
export const meanRating = (person) =>
  sum((data.positions ?? []).map((value, topic) => value * shareOf(person, topic)));

const foldedNames = people.names.map((name) => ` ${fold(name)} `);

/**
 * Those whose name has every word of `query`: whole words first, then beginnings of words.
 * @param {string} query
 */
export function find(query) {
  const words = fold(query).split(" ");
  const withId = people.ids.indexOf(query.trim());
  /** @type {number[][]} */
  const [whole, begun, inside] = [withId < 0 ? [] : [withId], [], []];
  foldedNames.forEach((name, person) => {
    if (person === withId || !words.every((word) => name.includes(word))) return;
    if (words.every((word) => name.includes(` ${word} `))) whole.push(person);
    else if (words.every((word) => name.includes(` ${word}`))) begun.push(person);
    else inside.push(person);
  });
  return whole.concat(begun, inside);
}

/** These people, and everyone who shares a paper with one of them. @param {number[]} circle */
export function withColleagues(circle) {
  const theirs = new Set(circle.flatMap((person) => people.papers[person]));
  const near = theirs.size
    ? everyone.filter((person) => people.papers[person].some((paper) => theirs.has(paper)))
    : [];
  return new Set(circle.concat(near));
}

/**
 * By expected papers in the `chosen` topics; ratings by their share, or with none by the mean.
 * lookup.py ranks in the same way.
 * @param {number[]} chosen @param {Set<number>} [leftOut]
 */
export function ranking(chosen, leftOut) {
  const shares = everyone.map((person) => sum(chosen.map((topic) => shareOf(person, topic))));
  const scores = shares.map((share, person) => {
    if (data.positions) return chosen.length ? share : meanRating(person);
    return (chosen.length ? share : 1) * people.counts[person];
  });
  const isThin = (/** @type {number} */ person) =>
    Number(Boolean(data.positions) && people.counts[person] < ENOUGH_TO_COMPARE);
  const order = everyone
    .filter((person) => !leftOut?.has(person) && (!chosen.length || scores[person] > 0))
    .sort((a, b) => isThin(a) - isThin(b) || scores[b] - scores[a]);
  return { order, scores, shares };
}

/** The first three of a topic's ranking, without the time that sorting takes. @param {number} topic */
export function leadersIn(topic) {
  const work = (/** @type {number} */ person) => shareOf(person, topic) * people.counts[person];
  /** @type {number[]} */
  let leaders = [];
  for (const person of everyone) {
    if (work(person) <= (leaders.length < 3 ? 0 : work(leaders[2]))) continue;
    leaders = [...leaders, person].sort((a, b) => work(b) - work(a)).slice(0, 3);
  }
  return leaders;
}

/** The others, most alike first, as lookup.py finds them. @param {number} person */
export function similarTo(person) {
  const percents = everyone.map((other) => {
    let [apart, running] = [0, 0];
    for (let topic = 0; topic < topics.length; topic++) {
      const gap = shareOf(person, topic) - shareOf(other, topic);
      running += gap;
      apart += data.positions
        ? Math.abs(running) / Math.max(topics.length - 1, 1)
        : Math.abs(gap) / 2;
    }
    return Math.round(100 * (1 - apart));
  });
  const enough = Math.min(people.counts[person], ENOUGH_TO_COMPARE);
  const order = everyone
    .filter((other) => other !== person && people.counts[other] >= enough)
    .sort((a, b) => percents[b] - percents[a]);
  return { order, percents };
}

/** How many of a person's papers are known to be in each topic. @param {number} person */
export function knownPapers(person) {
  const counts = topics.map(() => 0);
  for (const paper of people.papers[person].filter((each) => papers.known[each])) {
    for (const [topic, share] of papers.topics[paper]) counts[topic] += share / WHOLE;
  }
  return counts;
}
