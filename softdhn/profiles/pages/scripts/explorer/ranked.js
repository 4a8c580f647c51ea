// A ranking of people or of places as a list: each row with its doubt, a key, and downloads.

import { colourOf } from "../shared/charts.js";
import { longList, make, quietText } from "../shared/dom.js";
import { capitalise, counted, formatNumber, percent } from "../shared/words.js";
import {
  activityNoun,
  data,
  homeOf,
  isNeverFound,
  meanRating,
  nouns,
  papers,
  people,
  topics,
} from "./data.js";
import { ENOUGH_TO_COMPARE, isNarrowed, mixOf, placeRanking, ranking } from "./lookup.js";
import {
  bar,
  barDownloads,
  colourClass,
  legend,
  personLink,
  PLACE_NOUNS,
  placeLink,
  rankedRow,
} from "./parts.js";
import { requestInWords } from "./request.js";
import { activityInWords } from "./rows.js";

/** @typedef {import("./lookup.js").RankingRequest} RankingRequest */
/** @typedef {{low: number, high: number} | null} Range */
/** @typedef {[name: string, cell: (ranked: number, rank: number) => string | number]} Column */

const UNSEEN = 0.05; // of a paper, which a score's one decimal does not show

/**
 * "likely 21 to 56 of 58 papers", rounded outwards so that it holds the score. Blank if exact.
 * @param {Range} range
 * @param {number} count
 */
export function rangeInWords(range, count) {
  if (!range || range.high - range.low < UNSEEN) return "";
  const low = Math.floor(range.low + UNSEEN);
  const high = Math.ceil(range.high - UNSEEN);
  const ends = [...new Set([low, high])].map((end) => formatNumber(end));
  return `likely ${ends.join(" to ")} of ${activityInWords(count)}`;
}

/**
 * What a row's figures are.
 * @param {RankingRequest} request
 * @param {boolean} hasRanges
 */
function papersKey(request, hasRanges) {
  const score = `The bold figure is the expected number of ${nouns.paper.many}.`;
  if (hasRanges) return `${score} A likely range holds the true one nine times in ten.`;
  const isCut = isNarrowed(request) || request.chosen.length > 1;
  return isCut ? `${score} No range is known for this choice.` : score;
}

/**
 * A ranking by a topic that the model gives to no paper mostly follows who has the most papers.
 * @param {number[]} chosen
 */
export function neverFoundWarning(chosen) {
  const names = chosen.filter(isNeverFound).map((topic) => topics[topic].name);
  if (!names.length) return "";
  return `The model finds ${names.join(" or ")} for no unlabelled ${nouns.paper.one}. So the pale part of a bar only adds up small chances, and grows with any ${nouns.paper.one}. More labels would help.`;
}

/** @param {number[]} order @param {Column[]} columns */
const tableOf = (order, columns) => [
  columns.map(([name]) => name),
  ...order.map((ranked, rank) => columns.map(([, cell]) => cell(ranked, rank))),
];

/** @param {(ranked: number) => Range} range @returns {Column[]} */
const rangeColumns = (range) => [
  ["low", (ranked) => range(ranked)?.low ?? ""],
  ["high", (ranked) => range(ranked)?.high ?? ""],
];

/** @param {number[]} chosen */
const colourOfMix = (chosen) => (chosen.length === 1 ? colourClass(chosen[0]) : "tint-0");

/** @param {RankingRequest} request @param {number} step */
export function rankedPeople(request, step) {
  const { order, scores, shares, counts, leftOut, certain, range, comesLast } = ranking(request);
  const { mix, years, place, limits, without } = requestInWords(request);
  const isMean = Boolean(data.positions) && !request.chosen.length;
  const isAll = mixOf(request.chosen).length === topics.length;
  const whose = mixOf([]).length < topics.length ? "your " : "";
  const all = isMean ? `Highest expected ${nouns.topic.one}` : `All ${whose}${nouns.topic.many}`;
  const title = mix || all;
  const floor = isMean ? (data.positions?.[0] ?? 0) : 0;
  const scale = order.reduce((top, person) => Math.max(top, scores[person] - floor), 0) || 1;
  const colour = colourOfMix(request.chosen);
  /** @param {number} person */
  function barOf(person) {
    const score = scores[person];
    return {
      name: people.names[person],
      colour: colourOf(colour),
      solid: Math.max((isAll && !data.positions ? score : certain(person)) - floor, 0) / scale,
      total: (score - floor) / scale,
      text: data.positions && !isMean ? percent(score) : formatNumber(score, isMean ? 2 : 1),
    };
  }
  /** @param {number} person */
  function context(person) {
    const whole = activityInWords(counts[person]);
    const radius = people.radii[person];
    if (data.positions) {
      const mean = isMean ? "" : `${formatNumber(meanRating(person), 2)} `;
      return radius ? `${whole} · ${mean}± ${formatNumber(radius, 2)}` : whole;
    }
    if (isAll) return whole;
    return rangeInWords(range(person), counts[person]) || `${percent(shares[person])} of ${whole}`;
  }
  const firstOfFew = order.findIndex(comesLast);
  /** @param {number} person @param {number} rank */
  function row(person, rank) {
    const { solid, total, text } = barOf(person);
    const name = make(
      "span",
      "",
      personLink(person),
      make("small", "", homeOf(data.institutions, person)),
    );
    const drawn = rankedRow(rank, name, context(person), text, bar(colour, solid, total));
    const divider = `Fewer than ${ENOUGH_TO_COMPARE} ${activityNoun().many}, ranked apart`;
    if (rank === firstOfFew) drawn.prepend(make("h3", "", divider));
    return drawn;
  }
  let meaning = `expected ${nouns.paper.many}`;
  if (data.positions) meaning = `share of the chosen ${nouns.topic.many}`;
  if (isMean) meaning = `expected ${nouns.topic.one}`;
  /**
   * The first six are those of `Profiles.rank`.
   * @type {Column[]}
   */
  const columns = [
    ["rank", (_, rank) => rank + 1],
    ["vertex", (person) => people.ids[person]],
    ["name", (person) => people.names[person]],
    ["hyperedges", (person) => counts[person]],
    ["expected", (person) => scores[person]],
    ["share", (person) => shares[person]],
    ["ranked by", () => meaning],
    [`chosen ${nouns.topic.many}`, () => (isMean ? "" : title)],
  ];
  if (data.positions)
    columns.push(
      [`expected ${nouns.topic.one}`, meanRating],
      ["radius", (person) => people.radii[person] ?? ""],
    );
  if (data.institutions)
    columns.push(["institution", (person) => homeOf(data.institutions, person)]);
  if (data.countries) columns.push(["country", (person) => homeOf(data.countries, person)]);
  if (!data.positions) {
    columns.push(["years", () => years], ["place", () => place], ["left out", () => without]);
    columns.push(...rangeColumns(range));
  }
  const isInferred = !isAll && !data.positions && people.radii.some((radius) => radius !== 0);
  const hasRadii = people.radii.some(Boolean);
  let key = "";
  if (isInferred) key = papersKey(request, hasRadii && !isNarrowed(request));
  if (data.positions && hasRadii)
    key = `Nine times in ten, an expected ${nouns.topic.one} is out by no more than its ±.`;
  const warning = neverFoundWarning(request.chosen);
  const notes = [
    `By ${meaning}.`,
    limits && `${capitalise(limits)}.`,
    without && `Without ${without}.`,
    key,
    warning,
  ].filter(Boolean);
  const saved = {
    title: `Ranking: ${title}`,
    file: "ranking",
    notes,
    table: () => tableOf(order, columns),
  };
  const size = counted(order.length, nouns.person);
  return {
    title,
    status: [leftOut.size ? `${size}; ${formatNumber(leftOut.size)} left out` : size, limits]
      .filter(Boolean)
      .join(" · "),
    parts: order.length
      ? [
          key && quietText(key),
          isInferred && legend(["known", "known"], ["inferred", "inferred"]),
          longList(order, row, step),
          barDownloads(saved, order, (person) => {
            const drawn = barOf(person);
            return { ...drawn, text: `${drawn.text} (${context(person)})` };
          }),
        ]
      : [quietText("Nobody fits all of that.")],
  };
}

/**
 * @param {import("./parts.js").PlaceKind} kind
 * @param {RankingRequest} request
 * @param {number} step
 */
export function rankedPlaces(kind, request, step) {
  const places = /** @type {Places} */ (data[kind]);
  const { order, scores, known, counts, fractional, range } = placeRanking(kind, request);
  const { mix, years, place: within, limits } = requestInWords(request);
  const isWhole = !isNarrowed(request);
  /** @param {number} place */
  function context(place) {
    if (!mix) return isWhole ? counted(places.people[place], nouns.person) : "";
    return rangeInWords(range(place), counts[place]) || `of ${activityInWords(counts[place])}`;
  }
  const colour = colourOfMix(request.chosen);
  const amount = (/** @type {number} */ place) => formatNumber(scores[place], mix ? 1 : 0);
  const most = scores[order[0]];
  /** @param {number} place @param {number} rank */
  const row = (place, rank) =>
    rankedRow(
      rank,
      placeLink(kind, place),
      context(place),
      amount(place),
      bar(colour, known[place] / most, scores[place] / most),
    );
  /** @type {Column[]} */
  const columns = [
    ["rank", (_, rank) => rank + 1],
    [PLACE_NOUNS[kind].one, (place) => places.names[place]],
    kind === "countries"
      ? ["code", (place) => places.ids[place]]
      : ["country", (place) => places.countries[place]],
    [nouns.paper.many, (place) => counts[place]],
    ["fractional", (place) => fractional[place]],
    [nouns.person.many, (place) => (isWhole ? places.people[place] : "")],
  ];
  if (mix) {
    columns.push([nouns.topic.one, () => mix]);
    columns.push(
      [`expected ${nouns.paper.many}`, (place) => scores[place]],
      ...rangeColumns(range),
    );
  }
  columns.push(["years", () => years], ["place", () => within]);

  const isInferred = Boolean(mix) && papers.known.includes(false);
  const key = [
    `A ${nouns.paper.one} counts once for each of its ${kind}.`,
    isInferred && papersKey(request, range(order[0]) !== null),
  ]
    .filter(Boolean)
    .join(" ");
  const warning = neverFoundWarning(request.chosen);
  const saved = {
    title: `${capitalise(kind)} with the most ${nouns.paper.many}${mix && ` in ${mix}`}`,
    notes: [limits && `${capitalise(limits)}.`, key, warning].filter(Boolean),
    table: () => tableOf(order, columns),
  };
  const status = [
    counted(order.length, PLACE_NOUNS[kind]),
    limits,
    places.total > places.ids.length &&
      `this page holds the largest ${formatNumber(places.ids.length)} of ${formatNumber(places.total)}`,
    places.unplaced > 0 &&
      `${activityInWords(places.unplaced)} of all years ${places.unplaced > 1 ? "name" : "names"} none`,
  ];
  return {
    title: mix || `All ${nouns.paper.many}`,
    status: status.filter(Boolean).join(" · "),
    parts: order.length
      ? [
          quietText(key),
          isInferred && legend(["known", "known"], ["inferred", "inferred"]),
          longList(order, row, step),
          barDownloads(saved, order, (place) => ({
            name: places.names[place],
            colour: colourOf(colour),
            solid: known[place],
            total: scores[place],
            text: amount(place) + (context(place) && ` (${context(place)})`),
          })),
        ]
      : [quietText("None fits all of that.")],
  };
}
