// The rankings and the similar people. reports/rankings.py finds them in the same way.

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
import { isInSpan, isLimited } from "./span.js";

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
 * @property {number} [fewest] papers or ratings that someone must have, within the other limits
 * @property {number} [most]
 */

/**
 * The topics that count: those chosen, or else all of the user's own.
 * @param {number[]} chosen
 */
export const mixOf = (chosen) =>
  chosen.length ? chosen : allTopics.filter((topic) => !isOther(topic));

/**
 * Whether only some of the papers count.
 * @param {RankingRequest} request
 */
export const isNarrowed = (request) =>
  isLimited(request) || request.institution !== undefined || request.country !== undefined;

/**
 * Whether a paper, or a membership, is from the places that are asked for.
 * @param {RankingRequest} request
 * @param {"ofPapers" | "ofMemberships"} table
 * @param {number} row
 */
const isFromPlaces = ({ institution, country }, table, row) =>
  (institution === undefined || Boolean(data.institutions?.[table][row].includes(institution))) &&
  (country === undefined || Boolean(data.countries?.[table][row].includes(country)));

/** @param {RankingRequest} request @param {number} count */
const isCountAllowed = ({ fewest = 0, most = Infinity }, count) => count >= fewest && count <= most;

/**
 * Each paper's share in these topics.
 * @param {number[]} mix
 */
function workOfPapers(mix) {
  const inMix = new Set(mix);
  return papers.topics.map((guesses) =>
    sum(guesses.map(([topic, share]) => (inMix.has(topic) ? share / WHOLE : 0))),
  );
}

/**
 * Where a person's share of some topics lies nine times in ten, or null if that is not known. It is
 * out by no more than the radius, nor by more than their unknown papers allow.
 * @param {number} person
 * @param {number} share
 * @param {number} known the part of it that is known
 */
export function likelyShare(person, share, known) {
  const radius = people.radii[person];
  if (radius === null) return null;
  const count = people.counts[person];
  const open = data.known === "topics" && count ? 1 - people.known[person] / count : 1;
  return { low: Math.max(known, share - radius), high: Math.min(known + open, share + radius, 1) };
}

/**
 * By expected papers in the chosen topics; ratings by their share, or with none by the mean.
 * @param {RankingRequest} request
 */
export function ranking(request) {
  const mix = mixOf(request.chosen);
  const isPartial = isNarrowed(request);
  const leftOut = withColleagues(request.excluded);
  const isAll = mix.length === topics.length;
  /** @param {number} person */
  function countedPapers(person) {
    const { ofPerson, paper } = memberships();
    return ofPerson[person]
      .filter((each) => isFromPlaces(request, "ofMemberships", each))
      .map((each) => paper[each])
      .filter((each) => isInSpan(request, papers.years[each]));
  }
  const own = isPartial ? everyone.map(countedPapers) : null;
  const counts = own?.map((some) => some.length) ?? people.counts;
  let shares = everyone.map(() => 1);
  if (!isAll && own && data.known === "topics") {
    const work = workOfPapers(mix);
    shares = own.map((some) => sum(some.map((paper) => work[paper])) / (some.length || 1));
  } else if (!isAll) {
    shares = everyone.map((person) => sum(mix.map((topic) => shareOf(person, topic))));
  }
  const scores = shares.map((share, person) => {
    if (data.positions) return request.chosen.length ? share : meanRating(person);
    return share * counts[person];
  });
  // Whoever limits the number of ratings has said which are enough.
  const isCountFree = (request.fewest ?? request.most) === undefined;
  const comesLast = (/** @type {number} */ person) =>
    Boolean(data.positions) && isCountFree && counts[person] < ENOUGH_TO_COMPARE;
  const order = everyone
    .filter((person) => !leftOut.has(person) && isCountAllowed(request, counts[person]))
    .filter((person) => (isAll && !isPartial) || scores[person] > 0)
    .sort((a, b) => Number(comesLast(a)) - Number(comesLast(b)) || scores[b] - scores[a]);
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
  /**
   * Where a number of papers lies nine times in ten. The radius holds only for all of them.
   * @param {number} person
   */
  function range(person) {
    const count = counts[person];
    if (data.positions || isAll || isPartial || !count) return null;
    const likely = likelyShare(person, shares[person], certain(person) / count);
    return likely && { low: likely.low * count, high: likely.high * count };
  }
  return { order, scores, shares, counts, leftOut, certain, range, comesLast };
}

const LEAST_WORK = 0.05; // expected papers; less would be shown as 0.0

/**
 * Places by expected papers in the chosen topics, or with none by all their papers.
 * @param {"institutions" | "countries"} kind
 * @param {RankingRequest} request
 */
export function placeRanking(kind, request) {
  const places = /** @type {Places} */ (data[kind]);
  const { chosen, country } = request;
  const isPartial = isNarrowed(request);
  const work = chosen.length ? workOfPapers(chosen) : papers.years.map(() => 1);
  const zeros = () => places.ids.map(() => 0);
  const totals = { counts: zeros(), fractional: zeros(), scores: zeros(), known: zeros() };
  places.ofPapers.forEach((own, paper) => {
    if (!isInSpan(request, papers.years[paper]) || !isFromPlaces(request, "ofPapers", paper))
      return;
    for (const place of own) {
      totals.counts[place]++;
      totals.fractional[place] += 1 / own.length;
      totals.scores[place] += work[paper];
      if (papers.known[paper] || !chosen.length) totals.known[place] += work[paper];
    }
  });
  /** @param {number[]} table @param {number} place */
  const amount = (table, place) =>
    places.counts[place] *
    (chosen.length ? sum(chosen.map((topic) => table[place * topics.length + topic] / WHOLE)) : 1);
  // These hold for the whole dataset, also where the page has a part of its papers.
  if (!isPartial) {
    totals.counts = places.counts;
    totals.fractional = places.fractional;
    totals.scores = places.ids.map((_, place) => amount(places.shares, place));
  }
  const { counts, scores } = totals;
  // A country's institutions are ranked, and not their partners abroad.
  const home = kind === "institutions" && data.countries?.names[country ?? -1];
  const order = [...scores.keys()]
    .filter((place) => scores[place] >= LEAST_WORK && isCountAllowed(request, counts[place]))
    .filter((place) => !home || places.countries[place] === home)
    .sort((a, b) => scores[b] - scores[a]);
  /**
   * Where a score lies nine times in ten. The page has that for one topic, over all the papers.
   * @param {number} place
   */
  const range = (place) =>
    places.lows && places.highs && chosen.length === 1 && !isPartial
      ? { low: amount(places.lows, place), high: amount(places.highs, place) }
      : null;
  return { order, range, ...totals };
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
