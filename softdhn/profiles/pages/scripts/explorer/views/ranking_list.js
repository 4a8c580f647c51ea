// A ranking of people as a list of bars, with what was asked in words and its downloads.

import { colourOf } from "../../shared/charts.js";
import { longList, make } from "../../shared/dom.js";
import { quiet } from "../../shared/layout.js";
import { capital, counted, figure, percent } from "../../shared/words.js";
import { data, homeOf, meanRating, nouns, people, topics } from "../data.js";
import { mixOf, ranking } from "../lookup.js";
import { bar, legend, personLink, rankedRow, savingBars, tint } from "../parts.js";
import { activity } from "../rows.js";

/** @typedef {import("../lookup.js").Request} Request */

/** @param {Request} request */
function requestInWords({ chosen, circle, from, to, institution, country }) {
  const all = data.positions
    ? `Highest expected ${nouns.topic[0]}`
    : `All ${mixOf([]).length < topics.length ? "your " : ""}${nouns.topic[1]}`;
  return {
    mix: chosen.map((topic) => topics[topic].name).join(" + ") || all,
    years:
      from && to
        ? [...new Set([from, to])].join(" to ")
        : from
          ? `from ${from}`
          : to
            ? `until ${to}`
            : "",
    place: [data.institutions?.names[institution ?? -1], data.countries?.names[country ?? -1]]
      .filter(Boolean)
      .join(", "),
    without: circle.length
      ? `${circle.map((person) => people.names[person]).join("; ")} and their co-${nouns.person[1]}`
      : "",
  };
}

/** @param {Request} request @param {number} step */
export function rankingList(request, step) {
  const { order, scores, shares, counts, leftOut, certain } = ranking(request);
  const { mix, years, place, without } = requestInWords(request);
  const isMean = Boolean(data.positions) && !request.chosen.length;
  const isAll = mixOf(request.chosen).length === topics.length;
  const floor = isMean ? (data.positions?.[0] ?? 0) : 0;
  const scale = order.reduce((top, person) => Math.max(top, scores[person] - floor), 0) || 1;
  const colour = request.chosen.length === 1 ? tint(request.chosen[0]) : "tint-0";
  /** @param {number} person */
  function shown(person) {
    const score = scores[person];
    return {
      name: people.names[person],
      colour: colourOf(colour),
      solid: Math.max((isAll && !data.positions ? score : certain(person)) - floor, 0) / scale,
      total: (score - floor) / scale,
      text: data.positions && !isMean ? percent(score) : figure(score, isMean ? 2 : 1),
    };
  }
  /** @param {number} person @param {number} rank */
  function row(person, rank) {
    const { solid, total, text } = shown(person);
    const context = `${isAll || data.positions ? "" : `${percent(shares[person])} of `}${activity(counts[person])}`;
    const name = make(
      "span",
      "",
      personLink(person),
      make("small", "", homeOf(data.institutions, person)),
    );
    return rankedRow(rank, name, context, text, bar(colour, solid, total));
  }
  const meaning = isMean
    ? `expected ${nouns.topic[0]}`
    : data.positions
      ? `share of the chosen ${nouns.topic[1]}`
      : `expected ${nouns.paper[1]}`;
  /** Scripts rely on the first six columns. @type {[string, (person: number, rank: number) => string | number][]} */
  const columns = [
    ["rank", (_, rank) => rank + 1],
    ["vertex", (person) => people.ids[person]],
    ["name", (person) => people.names[person]],
    ["hyperedges", (person) => counts[person]],
    ["expected", (person) => scores[person]],
    ["share", (person) => shares[person]],
    [data.known === "ratings" ? nouns.topic[1] : nouns.paper[1], (person) => counts[person]],
    data.positions
      ? [`expected ${nouns.topic[0]}`, meanRating]
      : [meaning, (person) => scores[person]],
    ["ranked by", () => meaning],
    [`chosen ${nouns.topic[1]}`, () => (isMean ? "" : mix)],
  ];
  if (data.institutions)
    columns.push(["institution", (person) => homeOf(data.institutions, person)]);
  if (data.countries) columns.push(["country", (person) => homeOf(data.countries, person)]);
  if (!data.positions)
    columns.push(["years", () => years], ["place", () => place], ["left out", () => without]);
  const table = () => [
    columns.map(([name]) => name),
    ...order.map((person, rank) => columns.map(([, cell]) => cell(person, rank))),
  ];
  const limits = [years, place].filter(Boolean).join(" · ");
  const notes = [
    `By ${meaning}.`,
    limits && `${capital(limits)}.`,
    without && `Without ${without}.`,
  ].filter(Boolean);
  const isInferred = !isAll && !data.positions && people.radii.some((radius) => radius !== 0);
  return {
    title: mix,
    status: [
      counted(order.length, nouns.person) +
        (leftOut.size ? `; ${figure(leftOut.size)} left out` : ""),
      limits,
    ]
      .filter(Boolean)
      .join(" · "),
    parts: order.length
      ? [
          isInferred && legend(["known", "known"], ["inferred", "inferred"]),
          longList(order, row, step),
          savingBars({ title: `Ranking: ${mix}`, file: "ranking", notes, table }, order, shown),
        ]
      : [quiet("Nobody fits all of that.")],
  };
}
