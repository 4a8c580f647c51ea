// The overview of the topics, and the list of people that a search finds.

import { address, longList, make } from "../shared/dom.js";
import { card, heading, twoColumns } from "../shared/layout.js";
import { capital, counted, figure, percent } from "../shared/words.js";
import { data, everyone, find, leadersIn, people, sum, topics } from "./data.js";
import {
  bar,
  legend,
  nouns,
  personLink,
  personRow,
  tint,
  topicAddress,
  topicOrder,
} from "./parts.js";

export function overviewView() {
  const sizes = [
    counted(data.totals.people, nouns.person),
    counted(data.totals.papers, nouns.paper),
  ];
  if (topics.length && !data.positions) sizes.push(counted(topics.length, nouns.topic));
  const active = card(
    `${capital(nouns.person[1])} with the most ${data.known === "ratings" ? nouns.topic[1] : nouns.paper[1]}`,
    make(
      "ul",
      "rows",
      everyone.slice(0, 5).map((person) => personRow(person)),
    ),
    make("a", { className: "onward", href: address("people") }, `All ${nouns.person[1]}`),
  );
  const cards = topics.length
    ? twoColumns([topicsCard()], [trustCard(), active])
    : twoColumns([trustCard()], [active]);
  return [heading(data.title, sizes.join(" · ")), partialNotice(), cards];
}

/** @param {URLSearchParams} query */
export function peopleView(query) {
  const sought = (query.get("q") ?? "").trim();
  const found = sought ? find(sought) : everyone;
  const count = counted(found.length, nouns.person);
  return [
    heading(
      capital(nouns.person[1]),
      sought ? `${count} found for “${sought}”` : `${count}, the most active first`,
    ),
    partialNotice(),
    make(
      "section",
      "card",
      found.length
        ? longList(found, (person) => personRow(person), 30)
        : make("p", "quiet", "No name has all of those words. Try a part of the name."),
    ),
  ];
}

export const partialNotice = () =>
  people.ids.length < data.totals.people &&
  make(
    "p",
    "notice",
    `This page holds the ${figure(people.ids.length)} most active of `,
    `${counted(data.totals.people, nouns.person)}. All of them are in profiles.csv.`,
  );

function topicsCard() {
  const largest = Math.max(...topics.map((topic) => topic.expected));
  const total = sum(topics.map((topic) => topic.expected));
  const unit =
    data.known === "topics" ? nouns.paper : data.known === "ratings" ? nouns.topic : nouns.person;
  /** @param {number} topic */
  function row(topic) {
    const { name, expected, known } = topics[topic];
    const leaders = data.positions ? [] : leadersIn(topic);
    const amount = `${expected - known > 0.5 ? "about " : ""}${counted(Math.round(expected), unit)}`;
    return make(
      "li",
      "measure",
      make("a", { href: topicAddress(topic) }, name),
      make("span", "amount", make("small", "", amount), make("b", "", percent(expected / total))),
      bar(tint(topic), known / largest, expected / largest),
      leaders.length > 0 &&
        make(
          "small",
          "leaders",
          leaders.flatMap((person, place) => [place ? " · " : "Most work: ", personLink(person)]),
        ),
    );
  }
  const isInferred = topics.some((topic) => topic.expected - topic.known > 0.5);
  return card(
    capital(nouns.topic[1]),
    isInferred && legend(["known", "known"], ["inferred", "inferred"]),
    longList(topicOrder, row, data.positions ? 21 : 10),
  );
}

function trustCard() {
  const { headline, details, isPoor, accuracies } = data.trust;
  /** @param {string} label @param {number} share */
  const tally = (label, share) =>
    make(
      "div",
      "tally",
      make(
        "span",
        { ariaHidden: "true" },
        Array.from({ length: 10 }, (_, place) =>
          make("i", place < Math.round(10 * share) ? "right" : ""),
        ),
      ),
      make("small", "", `${percent(share)} ${label}`),
    );
  const open = data.questions.filter((question) => !question.given).length;
  return card(
    topics.length ? "How far to trust this" : "Start here",
    make("p", isPoor ? "verdict notice" : "verdict", headline),
    accuracies && [
      tally("with this model", accuracies[0]),
      tally("by plain guessing", accuracies[1]),
    ],
    details.map((line) => make("p", "quiet", line)),
    open > 0 &&
      make(
        "a",
        { className: "onward", href: address("label") },
        `Label ${counted(open, nouns.paper)}${topics.length ? " to improve it" : ""}`,
      ),
  );
}
