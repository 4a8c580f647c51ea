// One topic: what the model takes it to mean, its trend, and who and where works on it.

import {
  address,
  card,
  heading,
  longList,
  make,
  notice,
  onwardLink,
  quietText,
  twoColumns,
  withSeparators,
} from "../../shared/dom.js";
import { capitalise, counted, formatNumber, percent } from "../../shared/words.js";
import { data, isOther, nouns, papers, topics } from "../data.js";
import { viewWithSpan } from "../filters.js";
import { notFound, PLACE_KINDS, topicLink } from "../parts.js";
import { fieldCounts, fieldShares } from "../profile.js";
import { neverFoundWarning, rankedPeople, rankedPlaces } from "../ranked.js";
import { requestAddress, topicOnceNamed } from "../request.js";
import { paperRow, papersCard } from "../rows.js";
import { isInSpan, spanInWords } from "../span.js";
import { trendCard } from "./trends.js";

/** @param {URLSearchParams} query */
export function topicView(query) {
  const name = query.get("id") ?? "";
  const topic = topicOnceNamed(name);
  if (topic < 0) return notFound(nouns.topic.one, name);
  return viewWithSpan("topic", query, (span) => topicParts({ ...span, chosen: [topic] }));
}

/** @param {import("../lookup.js").RankingRequest} request one topic, and a span of years */
function topicParts(request) {
  const [topic] = request.chosen;
  const { name, description } = topics[topic];
  const isOfPapers = data.known === "topics";
  const span = isOfPapers ? request : {}; // people's own shares have no years
  const counts = fieldCounts(span);
  const expected = counts.expected[topic];
  const known = counts.known[topic];
  const isInferred = expected - known > 0.5;
  const size = counted(Math.round(expected), isOfPapers ? nouns.paper : nouns.person);
  const facts = [
    capitalise(spanInWords(span)),
    isInferred ? `About ${size}` : size,
    `${percent(fieldShares(span)[topic])} of all`,
    isInferred && `${formatNumber(known)} known`,
    isOther(topic) ? `none of your ${nouns.topic.many}` : description,
  ];
  const leaders = card(
    `${capitalise(nouns.person.many)} with the most work in it`,
    rankedPeople(request, 8).parts,
    onwardLink(requestAddress("ranking", request), "Rank by years, place or a mix"),
  );
  const places = PLACE_KINDS.map(
    (kind) =>
      data[kind] && isOfPapers && card(capitalise(kind), rankedPlaces(kind, request, 6).parts),
  );
  const warning = neverFoundWarning([topic]);
  return [
    heading(name, withSeparators(facts)),
    ...(warning ? [notice(warning)] : []),
    twoColumns(
      [
        meaningCard(topic),
        trendCard(topic, "shares", "Over the years", 200),
        leaders,
        typicalCard(topic, request),
      ],
      places,
    ),
  ];
}

/**
 * The papers of a topic that use one of its telling words.
 * @param {URLSearchParams} query
 */
export function wordView(query) {
  const word = query.get("id") ?? "";
  const topic = topicOnceNamed(query.get("topic") ?? "");
  const own = topics[topic]?.words.find((each) => each.word === word)?.papers;
  if (!own) return notFound("telling word", word);
  return [
    heading(`“${word}”`, [
      `Found in the title, abstract or keywords of ${counted(own.length, nouns.paper)} of `,
      topicLink(topic),
    ]),
    papersCard(own, 30),
    onwardLink(address("search", [["q", word]]), "Search all titles for it"),
  ];
}

/** @param {number} topic */
function meaningCard(topic) {
  const { name, words, precision, recall } = topics[topic];
  const wordAddress = (/** @type {string} */ word) =>
    address("word", [
      ["topic", name],
      ["id", word],
    ]);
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
        words.map(({ word }) => make("a", { href: wordAddress(word) }, word)),
      ),
      quietText(withSeparators(scores, " ")),
    )
  );
}

/** @param {number} topic @param {import("../span.js").Span} span */
function typicalCard(topic, span) {
  const probabilities = papers.topics.map(
    (guesses) => guesses.find(([each]) => each === topic)?.[1] ?? 0,
  );
  const own = [...probabilities.keys()].filter(
    (paper) =>
      probabilities[paper] &&
      isInSpan(span, papers.years[paper]) &&
      (papers.known[paper] || papers.topics[paper][0][0] === topic),
  );
  own.sort((a, b) => probabilities[b] - probabilities[a] || papers.years[b] - papers.years[a]);
  return (
    own.length > 0 &&
    card(`${capitalise(nouns.paper.many)}, the surest first`, longList(own, paperRow, 6))
  );
}
