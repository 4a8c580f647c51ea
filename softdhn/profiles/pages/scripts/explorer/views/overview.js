// The overview: how far to trust the result, the topics, and who and where is most active.

import { address, longList, make } from "../../shared/dom.js";
import { card, heading, onward, quiet, separated, twoColumns } from "../../shared/layout.js";
import { capital, counted, figure, percent, percentRange } from "../../shared/words.js";
import { data, everyone, isOther, nouns, topicOrder, topics } from "../data.js";
import { openQuestions } from "../label/queue.js";
import { canLabel } from "../label/state.js";
import { leadersIn, mixOf } from "../lookup.js";
import {
  bar,
  legend,
  measure,
  personLink,
  PLACE_KINDS,
  savingBars,
  tint,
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
    `${capital(nouns.person[1])} with the most ${data.known === "ratings" ? nouns.topic[1] : nouns.paper[1]}`,
    make(
      "ul",
      "rows",
      everyone.slice(0, 5).map((person) => personRow(person)),
    ),
    onward(address("people"), `All ${nouns.person[1]}`),
  );
  const places = PLACE_KINDS.map((kind) => {
    const first = [...(data[kind]?.ids.keys() ?? [])].slice(0, 3);
    return (
      first.length > 0 &&
      card(
        capital(kind),
        make(
          "ul",
          "rows",
          first.map((place) => placeRow(kind, place)),
        ),
        onward(address(kind), `All ${kind}`),
      )
    );
  });
  return [
    heading(data.title, separated(sizes)),
    trustCard(),
    topics.length ? twoColumns([topicsCard()], [active, ...places]) : twoColumns([active], places),
  ];
}

function topicsCard() {
  const [largest, shares] = [Math.max(...topics.map((topic) => topic.expected)), fieldShares()];
  const unit =
    data.known === "topics" ? nouns.paper : data.known === "ratings" ? nouns.topic : nouns.person;
  /** @param {number} topic */
  function row(topic) {
    const { expected, known } = topics[topic];
    const leaders = data.positions || isOther(topic) ? [] : leadersIn(topic);
    return measure(
      make("span", "", topicLink(topic), verdictBadge(topic)),
      `${expected - known > 0.5 ? "about " : ""}${counted(Math.round(expected), unit)}`,
      percent(shares[topic]),
      bar(tint(topic), known / largest, expected / largest),
      leaders.length > 0 &&
        make("small", "leaders", "Most work: ", separated(leaders.map(personLink))),
    );
  }
  const table = () => [
    [nouns.topic[0], unit[1], "known", "share"],
    ...topicOrder().map((topic) => [
      topics[topic].name,
      topics[topic].expected,
      topics[topic].known,
      shares[topic],
    ]),
  ];
  const isInferred = topics.some((topic) => topic.expected - topic.known > 0.5);
  return card(
    capital(nouns.topic[1]),
    isInferred && legend(["known", "known"], ["inferred", "inferred"]),
    longList(topicOrder(), row, data.positions ? 21 : 13),
    savingBars(
      {
        title: `${capital(unit[1])} by ${data.positions ? "value" : nouns.topic[0]}`,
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
          text: `${figure(expected)} (${percent(shares[topic])})`,
        };
      },
    ),
  );
}

function trustCard() {
  const { headline, details, needsCaution, accuracies, accuracyRange } = data.trust;
  /** Ten dots: solid for what is surely right, and pale for what may be. @param {string} label @param {number} low @param {number} high */
  const tally = (label, low, high) =>
    make(
      "div",
      "tally",
      make(
        "span",
        { ariaHidden: "true" },
        Array.from({ length: 10 }, (_, place) =>
          make(
            "i",
            place < Math.round(10 * low) ? "right" : place < Math.round(10 * high) ? "maybe" : "",
          ),
        ),
      ),
      make("small", "", `${percentRange(low, high)} ${label}`),
    );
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
        tally(
          "with this model",
          accuracyRange?.[0] ?? accuracies[0],
          accuracyRange?.[1] ?? accuracies[0],
        ),
        tally("by plain guessing", accuracies[1], accuracies[1]),
      ],
    ),
    make(
      "div",
      "",
      details.map((line) => quiet(line)),
      isOpen &&
        onward(address("label"), `Label ${nouns.paper[1]}${topics.length ? " to improve it" : ""}`),
    ),
  );
}
