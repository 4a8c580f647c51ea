// The cards that a person, a place and the roster have in common: their topics, and their change.

import { columnChart, fittedChart } from "../shared/charts.js";
import { card, longList, make, notice, quietText } from "../shared/dom.js";
import { capitalise, percent, percentRange } from "../shared/words.js";
import { data, isOther, nouns, papers, sum, topicCounts, topics, topicsBy, WHOLE } from "./data.js";
import {
  bar,
  barDownloads,
  barRow,
  barSegment,
  chartDownloads,
  colourClass,
  legend,
  topicColour,
  topicLink,
  topicTag,
} from "./parts.js";
import { activityInWords } from "./rows.js";
import { isInSpan, isLimited } from "./span.js";

const LAYERS = 6; // topics with a colour of their own in the chart of years

/**
 * @typedef {object} Profile each list has a share for each topic
 * @property {string} name
 * @property {number[]} shares
 * @property {number[]} known
 * @property {number[] | null} [lows] with `highs`, the likely range
 * @property {number[] | null} [highs]
 * @property {number[]} [field] to compare with
 * @property {string[]} [remarks]
 * @property {boolean} [isGuess] the shares may be far out, which is said before them
 */

/**
 * How much of the whole field is known to be in each topic, and how much is expected to be.
 * @param {import("./span.js").Span} span
 */
export function fieldCounts(span) {
  if (isLimited(span))
    return topicCounts([...papers.ids.keys()].filter((each) => isInSpan(span, papers.years[each])));
  return {
    known: topics.map((topic) => topic.known),
    expected: topics.map((topic) => topic.expected),
  };
}

/**
 * Each topic's share of everything.
 * @param {import("./span.js").Span} [span]
 */
export function fieldShares(span = {}) {
  const { expected } = fieldCounts(span);
  const total = sum(expected) || 1;
  return expected.map((amount) => amount / total);
}

/**
 * The shares that are known of some papers.
 * @param {number[]} some
 * @param {number} count
 */
export const knownShares = (some, count) =>
  topicCounts(some).known.map((amount) => amount / (count || 1));

/** @param {Profile} profile @param {string} explanation */
export function profileCard(profile, explanation) {
  const { name, shares, known, lows, highs, field, remarks, isGuess } = profile;
  const shown = topicsBy((topic) => shares[topic]).filter((topic) => field || shares[topic] > 0);
  const isInferred = shown.some((topic) => shares[topic] - known[topic] > 0.005);
  const hasRanges = Boolean(lows && highs && isInferred);
  const longest = field ? Math.max(...shares, ...field, ...(highs ?? [])) : 1;
  /** @param {number} topic */
  const rangeOf = (topic) =>
    lows && highs && hasRanges ? percentRange(lows[topic], highs[topic]) : "";
  /** @param {number} topic */
  function row(topic) {
    const drawn = bar(colourClass(topic), known[topic] / longest, shares[topic] / longest);
    if (lows && highs && hasRanges)
      drawn.append(barSegment("range", lows[topic] / longest, highs[topic] / longest));
    if (field) drawn.append(barSegment("field", field[topic] / longest, 0));
    const title = make(
      "span",
      "",
      topicLink(topic),
      remarks?.[topic] && make("span", "badge", remarks[topic]),
    );
    return barRow(title, rangeOf(topic), percent(shares[topic]), drawn);
  }
  const table = () => [
    [nouns.topic.one, "share", "known", "low", "high", "whole field"],
    ...shown.map((topic) => [
      topics[topic].name,
      shares[topic],
      known[topic],
      lows?.[topic] ?? "",
      highs?.[topic] ?? "",
      (field ?? fieldShares())[topic],
    ]),
  ];
  const barOf = (/** @type {number} */ topic) => ({
    name: topics[topic].name,
    colour: topicColour(topic),
    solid: known[topic],
    total: shares[topic],
    text: [
      percent(shares[topic]),
      rangeOf(topic) && `(${rangeOf(topic)})`,
      field && `· field ${percent(field[topic])}`,
      remarks?.[topic] && `· ${remarks[topic]}`,
    ]
      .filter(Boolean)
      .join(" "),
  });
  return card(
    capitalise(nouns.topic.many),
    isGuess && notice(explanation),
    legend(
      isInferred && ["known", "known"],
      isInferred && ["inferred", "inferred"],
      hasRanges && ["range", "likely range"],
      Boolean(field) && ["field", "the whole field"],
    ),
    longList(shown, row, field ? 13 : 6),
    !isGuess && quietText(explanation),
    barDownloads(
      { title: `${capitalise(nouns.topic.many)} of ${name}`, notes: [explanation], table },
      shown,
      barOf,
    ),
  );
}

/** @param {Change | null} change */
function changeInWords(change) {
  if (!change)
    return `There are too few ${nouns.paper.many} or years to tell a change of ${nouns.topic.many}.`;
  const [split, topic, before, after, verdict] = change;
  const moved = `from ${percent(before / WHOLE)} before ${split} to ${percent(after / WHOLE)} since`;
  return verdict === "cannot tell"
    ? `No clear change. ${topics[topic].name} moved most, ${moved}, which may be chance.`
    : `${topics[topic].name} is ${verdict}: ${moved}.`;
}

/**
 * Papers by year and topic.
 * @param {string} name
 * @param {number[]} some
 * @param {Change | null} [change]
 */
export function changeCard(name, some, change) {
  const dated = some.filter((paper) => papers.years[paper]);
  const byYear = Map.groupBy(dated, (paper) => papers.years[paper]);
  const steps = [...byYear.keys()].sort((a, b) => a - b);
  if (steps.length < 2) return false;
  const ofYears = steps.map((year) => byYear.get(year) ?? []);
  const counts = ofYears.map((own) => topicCounts(own).expected);
  const whole = topicCounts(dated).expected;
  const largest = topicsBy((topic) => whole[topic])
    .filter((topic) => !isOther(topic) && whole[topic] >= 0.03 * dated.length)
    .slice(0, LAYERS);
  const layers = largest.map((topic) => ({
    name: topics[topic].name,
    colour: topicColour(topic),
    values: counts.map((own) => own[topic]),
  }));
  const rest = ofYears.map((own, step) =>
    Math.max(own.length - sum(layers.map(({ values }) => values[step])), 0),
  );
  const hasRest = !layers.length || sum(rest) > 0.005 * dated.length;
  if (hasRest)
    layers.push({
      name: layers.length ? "The rest" : capitalise(nouns.paper.many),
      colour: "#b9c0c9",
      values: rest,
    });
  const title = `${capitalise(nouns.paper.many)} of ${name}, by year`;
  const undated = some.length - dated.length;
  const notes = [
    change !== undefined && topics.length > 0 && changeInWords(change),
    data.trend?.isLastOpen &&
      steps.at(-1) === data.trend.years.at(-1) &&
      `${steps.at(-1)} is unfinished.`,
    undated > 0 &&
      `${activityInWords(undated)} with no year ${undated > 1 ? "are" : "is"} left out.`,
  ]
    .filter(Boolean)
    .join(" ");
  const draw = (/** @type {number} */ width, height = 300) =>
    columnChart({ label: title, steps, layers }, width, height);
  const table = () => [
    ["year", nouns.paper.many, ...topics.map((topic) => topic.name)],
    ...steps.map((year, step) => [year, ofYears[step].length, ...counts[step]]),
  ];
  return card(
    "Over the years",
    quietText(notes),
    fittedChart(draw, 170),
    largest.length > 0 &&
      make(
        "div",
        "tags",
        largest.map((topic) => topicTag(topic)),
        hasRest && make("span", "tag sure rest", "the rest"),
      ),
    chartDownloads({ title, notes: [notes], draw, table, colours: layers }),
  );
}
