// Each topic by year, with its band and its verdict.

import { fittedChart, lineChart } from "../../shared/charts.js";
import { address, longList, make } from "../../shared/dom.js";
import { heading, quiet, separated, tabLinks } from "../../shared/layout.js";
import { capital, figure, percent } from "../../shared/words.js";
import { data, nouns, topicOrder, topics, WHOLE } from "../data.js";
import { saving, topicColour, topicLink } from "../parts.js";
import { activity } from "../rows.js";

/** @type {Record<string, string>} */
const ARROWS = { growing: "↗", shrinking: "↘" };
const BAND_NOTE = "The band holds the true value nine times in ten.";

/** There is none if every topic is known, or if the accuracy is not. @param {{shares: Band}} trend */
const hasBand = ({ shares }) => shares.highs?.some((high, step) => high !== shares.lows?.[step]);

/** @param {number} topic */
export function verdictBadge(topic) {
  const verdict = data.trend?.topics[topic]?.verdict ?? "";
  return verdict in ARROWS && make("span", "badge", `${ARROWS[verdict]} ${verdict}`);
}

/** @param {URLSearchParams} query */
export function trendsView(query) {
  if (!data.trend?.topics.length)
    return [
      heading("Trends", `They need ${nouns.topic[1]}, and ${nouns.paper[1]} from several years.`),
    ];
  const { years, undated, isLastOpen } = data.trend;
  const shown = query.get("by") === "papers" ? "papers" : "shares";
  const tabs = [
    [address("trends"), "Share"],
    [address("trends", [["by", "papers"]]), capital(nouns.paper[1])],
  ];
  const notes = [
    shown === "shares"
      ? `Each ${nouns.topic[0]}’s share of a year’s ${nouns.paper[1]}.`
      : `Each ${nouns.topic[0]}’s ${nouns.paper[1]} a year. The verdicts are about its share.`,
    data.trend.topics.some(hasBand) && BAND_NOTE,
    isLastOpen && `${years.at(-1)} is unfinished, and dashed.`,
    undated > 0 && `Left out for want of a year: ${activity(undated)}.`,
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
      heading("Trends", separated(notes, " ")),
      tabLinks(tabs, tabs[Number(shown === "papers")][0]),
    ),
    list,
  ];
}

/** @param {number} topic @param {"papers" | "shares"} shown @param {string | Node} label @param {number} height */
export function trendCard(topic, shown, label, height) {
  if (!data.trend?.topics.length) return false;
  const [{ years, isLastOpen }, own, { name }] = [
    data.trend,
    data.trend.topics[topic],
    topics[topic],
  ];
  const inParts = (/** @type {number[]} */ shares) => shares.map((share) => share / WHOLE);
  const bands = {
    papers: own.papers,
    shares: {
      values: inParts(own.shares.values),
      lows: own.shares.lows && inParts(own.shares.lows),
      highs: own.shares.highs && inParts(own.shares.highs),
    },
  };
  const title = `${name}: ${shown === "shares" ? "share of the " : ""}${nouns.paper[1]} by year`;
  const chart = {
    label: title,
    steps: years,
    lines: [{ name, colour: topicColour(topic), ...bands[shown] }],
    format: shown === "shares" ? percent : figure,
    isLastOpen,
  };
  const draw = (/** @type {number} */ width, tall = 320) => lineChart(chart, width, tall);
  const table = () => [
    [
      "year",
      nouns.paper[1],
      `${nouns.paper[1]} low`,
      `${nouns.paper[1]} high`,
      "share",
      "low",
      "high",
      "unfinished",
    ],
    ...years.map((year, step) => [
      year,
      ...[bands.papers, bands.shares].flatMap(({ values, lows, highs }) => [
        values[step],
        lows?.[step] ?? "",
        highs?.[step] ?? "",
      ]),
      isLastOpen && step === years.length - 1 ? "yes" : "",
    ]),
  ];
  const notes = [
    own.sentence,
    hasBand(own) && BAND_NOTE,
    isLastOpen && `${years.at(-1)} is unfinished.`,
  ]
    .filter(Boolean)
    .join(" ");
  return make(
    "section",
    "card",
    make("h2", "", label, verdictBadge(topic) || make("span", "badge faint", own.verdict)),
    fittedChart(draw, height),
    quiet(
      typeof label === "string"
        ? `Its share of each year’s ${nouns.paper[1]}. ${notes}`
        : own.sentence,
    ),
    saving({ title, notes: [notes], draw, table }),
  );
}
