// Each topic by year, with its band and its verdict.

import { fittedChart, lineChart } from "../../shared/charts.js";
import {
  address,
  heading,
  longList,
  make,
  quietText,
  tabLinks,
  withSeparators,
} from "../../shared/dom.js";
import { capitalise, formatNumber, percent } from "../../shared/words.js";
import { data, nouns, topicOrder, topics, WHOLE } from "../data.js";
import { chartDownloads, topicColour, topicLink } from "../parts.js";
import { activityInWords } from "../rows.js";

/** @type {Record<string, string>} */
const ARROWS = { growing: "↗", shrinking: "↘" };
const BAND_NOTE = "The band holds the true value nine times in ten.";

/**
 * There is none if every topic is known, or if the accuracy is not.
 * @param {{shares: Band}} trend
 */
const hasBand = ({ shares }) => shares.highs?.some((high, step) => high !== shares.lows?.[step]);

/** @param {Trend} trend */
const thinYearsNote = ({ areDrawn }) =>
  areDrawn.includes(false) && `Years with very few ${nouns.paper.many} are only in the CSV.`;

/** @param {number} topic */
export function verdictBadge(topic) {
  const verdict = data.trend?.topics[topic]?.verdict ?? "";
  return verdict in ARROWS && make("span", "badge", `${ARROWS[verdict]} ${verdict}`);
}

/** @param {URLSearchParams} query */
export function trendsView(query) {
  if (!data.trend?.topics.length)
    return [
      heading(
        "Trends",
        `They need ${nouns.topic.many}, and ${nouns.paper.many} from several years.`,
      ),
    ];
  const { years, undated, isLastOpen, areDrawn } = data.trend;
  const shown = query.get("by") === "papers" ? "papers" : "shares";
  const tabs = [
    [address("trends"), "Share"],
    [address("trends", [["by", "papers"]]), capitalise(nouns.paper.many)],
  ];
  const notes = [
    shown === "shares"
      ? `Each ${nouns.topic.one}’s share of a year’s ${nouns.paper.many}.`
      : `Each ${nouns.topic.one}’s ${nouns.paper.many} a year. The verdicts are about its share.`,
    data.trend.topics.some(hasBand) && BAND_NOTE,
    isLastOpen && areDrawn.at(-1) && `${years.at(-1)} is unfinished, and dashed.`,
    thinYearsNote(data.trend),
    undated > 0 && `Left out for want of a year: ${activityInWords(undated)}.`,
  ];
  const list = longList(
    topicOrder(),
    (topic) => make("li", "", trendCard(topic, shown, topicLink(topic), 150)),
    13,
  );
  list.classList.add("multiples");
  return [
    make(
      "div",
      "bar-above",
      heading("Trends", withSeparators(notes, " ")),
      tabLinks(tabs, tabs[Number(shown === "papers")][0]),
    ),
    list,
  ];
}

/**
 * @param {number} topic
 * @param {"papers" | "shares"} shown
 * @param {string | Node} label
 * @param {number} height
 */
export function trendCard(topic, shown, label, height) {
  if (!data.trend?.topics.length) return false;
  const { years, isLastOpen, areDrawn } = data.trend;
  const own = data.trend.topics[topic];
  const { name } = topics[topic];
  const inParts = (/** @type {number[]} */ shares) => shares.map((share) => share / WHOLE);
  const bands = {
    papers: own.papers,
    shares: {
      values: inParts(own.shares.values),
      lows: own.shares.lows && inParts(own.shares.lows),
      highs: own.shares.highs && inParts(own.shares.highs),
    },
  };
  const title = `${name}: ${shown === "shares" ? "share of the " : ""}${nouns.paper.many} by year`;
  const drawn = (/** @type {number[]} */ ofYears) => ofYears.filter((_, step) => areDrawn[step]);
  const { values, lows, highs } = bands[shown];
  const line = { values: drawn(values), lows: lows && drawn(lows), highs: highs && drawn(highs) };
  const chart = {
    label: title,
    steps: drawn(years),
    lines: [{ name, colour: topicColour(topic), ...line }],
    format: shown === "shares" ? percent : formatNumber,
    isLastOpen: isLastOpen && areDrawn.at(-1),
  };
  const draw = (/** @type {number} */ width, tall = 320) => lineChart(chart, width, tall);
  const table = () => [
    [
      "year",
      nouns.paper.many,
      `${nouns.paper.many} low`,
      `${nouns.paper.many} high`,
      "share",
      "low",
      "high",
      "unfinished",
    ],
    ...years.map((year, step) => [
      year,
      ...[bands.papers, bands.shares].flatMap((band) => [
        band.values[step],
        band.lows?.[step] ?? "",
        band.highs?.[step] ?? "",
      ]),
      isLastOpen && step === years.length - 1 ? "yes" : "",
    ]),
  ];
  const notes = [
    own.sentence,
    hasBand(own) && BAND_NOTE,
    chart.isLastOpen && `${years.at(-1)} is unfinished.`,
    thinYearsNote(data.trend),
  ]
    .filter(Boolean)
    .join(" ");
  return make(
    "section",
    "card",
    make("h2", "", label, verdictBadge(topic) || make("span", "badge faint", own.verdict)),
    fittedChart(draw, height),
    quietText(
      typeof label === "string"
        ? `Its share of each year’s ${nouns.paper.many}. ${notes}`
        : own.sentence,
    ),
    chartDownloads({ title, notes: [notes], draw, table }),
  );
}
