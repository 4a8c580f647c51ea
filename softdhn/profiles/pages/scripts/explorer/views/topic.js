// One topic: what the model takes it to mean, its trend, and who and where works on it.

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
import { capitalise, counted, formatNumber, percent } from "../../shared/words.js";
import { data, isOther, nouns, papers, topicNamed, topics } from "../data.js";
import { notFound, PLACE_KINDS } from "../parts.js";
import { fieldShares } from "../profile.js";
import { paperRow } from "../rows.js";
import { placeRanking } from "./places.js";
import { rankingList } from "./ranking.js";
import { trendCard } from "./trends.js";

/** @param {URLSearchParams} query */
export function topicView(query) {
  const name = query.get("id") ?? "";
  const topic = topicNamed(name);
  if (topic < 0) return notFound(nouns.topic.one, name);
  const { expected, known, description } = topics[topic];
  const isInferred = expected - known > 0.5;
  const size = counted(Math.round(expected), data.known === "topics" ? nouns.paper : nouns.person);
  const facts = [
    isInferred ? `About ${size}` : size,
    `${percent(fieldShares()[topic])} of all`,
    isInferred && `${formatNumber(known)} known`,
    isOther(topic) ? `none of your ${nouns.topic.many}` : description,
  ];
  const leaders = card(
    `${capitalise(nouns.person.many)} with the most work in it`,
    rankingList({ chosen: [topic], excluded: [] }, 8).parts,
    onwardLink(address("ranking", [["topic", name]]), "Rank by years, place or a mix"),
  );
  const places = PLACE_KINDS.map(
    (kind) =>
      data[kind] && data.known === "topics" && card(capitalise(kind), placeRanking(kind, topic, 6)),
  );
  return [
    heading(name, withSeparators(facts)),
    twoColumns(
      [
        meaningCard(topic),
        trendCard(topic, "shares", "Over the years", 200),
        leaders,
        typicalCard(topic),
      ],
      places,
    ),
  ];
}

/** @param {number} topic */
function meaningCard(topic) {
  const { words, precision, recall } = topics[topic];
  const { one, many } = nouns.paper;
  const scores = [
    precision !== null &&
      `Of the unlabelled ${many} that are put here, about ${percent(precision)} belong here (precision).`,
    recall !== null &&
      `An unlabelled ${one} that belongs here is found about ${percent(recall)} of the time (recall).`,
  ];
  return (
    (words.length > 0 || scores.some(Boolean)) &&
    card(
      "What the model takes it to mean",
      make(
        "p",
        "words",
        words.map((word) => make("a", { href: address("search", [["q", word]]) }, word)),
      ),
      quietText(withSeparators(scores, " ")),
    )
  );
}

/** @param {number} topic */
function typicalCard(topic) {
  const probabilities = papers.topics.map(
    (guesses) => guesses.find(([each]) => each === topic)?.[1] ?? 0,
  );
  const own = [...probabilities.keys()].filter(
    (paper) =>
      probabilities[paper] && (papers.known[paper] || papers.topics[paper][0][0] === topic),
  );
  own.sort((a, b) => probabilities[b] - probabilities[a] || papers.years[b] - papers.years[a]);
  return (
    own.length > 0 &&
    card(`${capitalise(nouns.paper.many)}, the surest first`, longList(own, paperRow, 6))
  );
}
