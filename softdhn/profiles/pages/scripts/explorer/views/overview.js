// The overview: how far to trust the result, the topics, and who and where is most active.

import {
  address,
  card,
  heading,
  longList,
  make,
  onwardLink,
  quietText,
  twoColumns,
  withSeparators,
} from "../../shared/dom.js";
import { capitalise, counted, formatNumber, percent, percentRange } from "../../shared/words.js";
import { activityNoun, data, everyone, isOther, nouns, topicOrder, topics } from "../data.js";
import { openQuestions } from "../label/queue.js";
import { canLabel } from "../label/state.js";
import { leadersIn, mixOf } from "../lookup.js";
import {
  bar,
  barDownloads,
  barRow,
  colourClass,
  legend,
  personLink,
  PLACE_KINDS,
  topicColour,
  topicLink,
} from "../parts.js";
import { fieldShares } from "../profile.js";
import { personRow, placeRow } from "../rows.js";
import { verdictBadge } from "./trends.js";

export function overviewView() {
  const sizes = [
    counted(data.totals.people, nouns.person),
    counted(data.totals.papers, nouns.paper),
    topics.length > 0 && !data.positions && counted(mixOf([]).length, nouns.topic),
    data.trend && [...new Set([data.trend.years[0], data.trend.years.at(-1)])].join(" to "),
  ];
  const active = card(
    `${capitalise(nouns.person.many)} with the most ${activityNoun().many}`,
    make(
      "ul",
      "rows",
      everyone.slice(0, 5).map((person) => personRow(person)),
    ),
    onwardLink(address("people"), `All ${nouns.person.many}`),
  );
  const places = PLACE_KINDS.map((kind) => {
    const first = [...(data[kind]?.ids.keys() ?? [])].slice(0, 3);
    return (
      first.length > 0 &&
      card(
        capitalise(kind),
        make(
          "ul",
          "rows",
          first.map((place) => placeRow(kind, place)),
        ),
        onwardLink(address(kind), `All ${kind}`),
      )
    );
  });
  return [
    heading(data.title, withSeparators(sizes)),
    trustCard(),
    topics.length ? twoColumns([topicsCard()], [active, ...places]) : twoColumns([active], places),
  ];
}

function topicsCard() {
  const largest = Math.max(...topics.map((topic) => topic.expected));
  const shares = fieldShares();
  let unit = nouns.person;
  if (data.known === "topics") unit = nouns.paper;
  if (data.known === "ratings") unit = nouns.topic;
  /** @param {number} topic */
  function row(topic) {
    const { expected, known } = topics[topic];
    const leaders = data.positions || isOther(topic) ? [] : leadersIn(topic);
    return barRow(
      make("span", "", topicLink(topic), verdictBadge(topic)),
      `${expected - known > 0.5 ? "about " : ""}${counted(Math.round(expected), unit)}`,
      percent(shares[topic]),
      bar(colourClass(topic), known / largest, expected / largest),
      leaders.length > 0 &&
        make("small", "leaders", "Most work: ", withSeparators(leaders.map(personLink))),
    );
  }
  const table = () => [
    [nouns.topic.one, unit.many, "known", "share"],
    ...topicOrder().map((topic) => [
      topics[topic].name,
      topics[topic].expected,
      topics[topic].known,
      shares[topic],
    ]),
  ];
  const isInferred = topics.some((topic) => topic.expected - topic.known > 0.5);
  return card(
    capitalise(nouns.topic.many),
    isInferred && legend(["known", "known"], ["inferred", "inferred"]),
    longList(topicOrder(), row, data.positions ? 21 : 13),
    barDownloads(
      {
        title: `${capitalise(unit.many)} by ${data.positions ? "value" : nouns.topic.one}`,
        notes: [],
        table,
      },
      topicOrder(),
      (topic) => {
        const { name, known, expected } = topics[topic];
        return {
          name,
          colour: topicColour(topic),
          solid: known,
          total: expected,
          text: `${formatNumber(expected)} (${percent(shares[topic])})`,
        };
      },
    ),
  );
}

function trustCard() {
  const { headline, details, needsCaution, accuracies, accuracyRange } = data.trust;
  const isOpen = canLabel() && openQuestions().length > 0;
  return make(
    "section",
    "card trust",
    make(
      "div",
      "",
      make("h2", "", topics.length ? "How far to trust this" : "Start here"),
      make("p", needsCaution ? "verdict notice" : "verdict", headline),
      accuracies && [
        tenDots(
          "with this model",
          accuracyRange?.[0] ?? accuracies[0],
          accuracyRange?.[1] ?? accuracies[0],
        ),
        tenDots("by plain guessing", accuracies[1], accuracies[1]),
      ],
    ),
    make(
      "div",
      "",
      details.map((line) => quietText(line)),
      isOpen &&
        onwardLink(
          address("label"),
          `Label ${nouns.paper.many}${topics.length ? " to improve it" : ""}`,
        ),
    ),
  );
}

/**
 * A share out of ten: solid for what is surely right, and pale for what may be.
 * @param {string} label
 * @param {number} low
 * @param {number} high
 */
function tenDots(label, low, high) {
  const dots = Array.from({ length: 10 }, (_, index) => {
    if (index < Math.round(10 * low)) return make("i", "right");
    return make("i", index < Math.round(10 * high) ? "maybe" : "");
  });
  const inText = make("small", "", `${percentRange(low, high)} ${label}`);
  return make("div", "tally", make("span", { ariaHidden: "true" }, dots), inText);
}
