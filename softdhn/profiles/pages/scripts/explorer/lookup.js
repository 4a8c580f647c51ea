// The ranking and the similar people. reports/rankings.py finds them in the same way.

import {
  allTopics,
  data,
  everyone,
  isOther,
  meanRating,
  memberships,
  papers,
  papersOf,
  people,
  shareOf,
  sum,
  topicCounts,
  topics,
  WHOLE,
} from "./data.js";

export const ENOUGH_TO_COMPARE = 3;

/**
 * These people, and those who may be one of them.
 * @param {number[]} some
 */
function withDoubtful(some) {
  const given = new Set(some);
  const pairs = data.doubtfulPairs.filter((pair) => pair.some((person) => given.has(person)));
  return new Set([...some, ...pairs.flat()]);
}

/**
 * These people, and everyone who may share a paper with one of them.
 * @param {number[]} named
 */
function withColleagues(named) {
  const excluded = [...withDoubtful(named)];
  return withDoubtful([
    ...excluded,
    ...excluded.flatMap(papersOf).flatMap((paper) => papers.people[paper]),
  ]);
}

/**
 * @typedef {object} RankingRequest
 * @property {number[]} chosen topics
 * @property {number[]} excluded people who are left out, with their colleagues
 * @property {number} [from] a year
 * @property {number} [to]
 * @property {number} [institution]
 * @property {number} [country]
 */

/**
 * The topics that count: those chosen, or else all of the user's own.
 * @param {number[]} chosen
 */
export const mixOf = (chosen) =>
  chosen.length ? chosen : allTopics.filter((topic) => !isOther(topic));

/**
 * Whether a membership counts, or null if all do.
 * @param {RankingRequest} request
 */
function filterOf({ from, to, institution, country }) {
  if ([from, to, institution, country].every((limit) => limit === undefined)) return null;
  const { paper } = memberships();
  /** @param {number} year */
  const isInSpan = (year) =>
    (from ?? to) === undefined || (year >= (from ?? 1) && year <= (to ?? Infinity));
  return (/** @type {number} */ each) =>
    isInSpan(papers.years[paper[each]]) &&
    (institution === undefined ||
      Boolean(data.institutions?.ofMemberships[each].includes(institution))) &&
    (country === undefined || Boolean(data.countries?.ofMemberships[each].includes(country)));
}

/**
 * By expected papers in the chosen topics; ratings by their share, or with none by the mean.
 * @param {RankingRequest} request
 */
export function ranking(request) {
  const mix = mixOf(request.chosen);
  const isCounted = filterOf(request);
  const leftOut = withColleagues(request.excluded);
  const isAll = mix.length === topics.length;
  /** @param {number} person */
  const countedPapers = (person) =>
    memberships()
      .ofPerson[person].filter(isCounted ?? (() => true))
      .map((each) => memberships().paper[each]);
  let counts = people.counts;
  let shares = everyone.map(() => 1);
  if (isCounted) {
    const inMix = new Set(mix);
    const work = papers.topics.map((guesses) =>
      isAll ? 1 : sum(guesses.map(([topic, share]) => (inMix.has(topic) ? share / WHOLE : 0))),
    );
    const own = everyone.map(countedPapers);
    counts = own.map((some) => some.length);
    shares = own.map((some) => sum(some.map((paper) => work[paper])) / (some.length || 1));
  } else if (!isAll) {
    shares = everyone.map((person) => sum(mix.map((topic) => shareOf(person, topic))));
  }
  const scores = shares.map((share, person) => {
    if (data.positions) return request.chosen.length ? share : meanRating(person);
    return share * counts[person];
  });
  const isThin = (/** @type {number} */ person) =>
    Number(Boolean(data.positions) && counts[person] < ENOUGH_TO_COMPARE);
  const order = everyone
    .filter((person) => !leftOut.has(person) && ((isAll && !isCounted) || scores[person] > 0))
    .sort((a, b) => isThin(a) - isThin(b) || scores[b] - scores[a]);
  /**
   * How much of a score rests on no inference.
   * @param {number} person
   */
  function certain(person) {
    if (data.known === "ratings") return 0;
    if (people.radii[person] === 0) return scores[person];
    const { known } = topicCounts(countedPapers(person));
    return sum(mix.map((topic) => known[topic]));
  }
  return { order, scores, shares, counts, leftOut, certain };
}

/**
 * The first three of a topic's ranking, without the time that sorting takes.
 * @param {number} topic
 */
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

/**
 * The others, most alike first.
 * @param {number} person
 */
export function similarTo(person) {
  const percents = everyone.map((other) => {
    let apart = 0;
    let running = 0;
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
