// Words, bars and rows that several views share.

import { address, make } from "../shared/dom.js";
import { counted, figure, percent } from "../shared/words.js";
import { allTopics, data, meanRating, people, shareOf, topics, topicsByShare } from "./data.js";

const COLOURS = 8;
const bySize = allTopics.toSorted((a, b) => topics[b].expected - topics[a].expected);

/** Ratings stay in their order; topics go by size. */
export const topicOrder = data.positions ? allTopics : bySize;
export const nouns = data.nouns;

/** What a person has: papers, or for an item its ratings. @param {number} person */
export const activity = (person) =>
  counted(people.counts[person], data.known === "ratings" ? nouns.topic : nouns.paper);

/** The class that colours a topic. Colour never says anything that the text does not. @param {number} topic */
export function tint(topic) {
  if (data.positions) return "tint-0";
  const place = topics.length > COLOURS ? bySize.indexOf(topic) : topic;
  return place >= 0 && place < COLOURS ? `tint-${place}` : "tint-other";
}

/** A stretch of a bar, as shares of its length. @param {string} kind @param {number} from @param {number} to */
export function stretch(kind, from, to) {
  const part = make("i", kind);
  Object.assign(part.style, { left: `${100 * from}%`, width: `${100 * Math.max(to - from, 0)}%` });
  return part;
}

/** Solid as far as it is known, and pale from there. @param {string} colour @param {number} known @param {number} total */
export const bar = (colour, known, total) =>
  make(
    "span",
    { className: `bar ${colour}`, ariaHidden: "true" },
    total - known > 0.001 && stretch("inferred", known, total),
    stretch("known", 0, Math.min(known, total)),
  );

/** @param {...[kind: string, meaning: string]} entries */
export const legend = (...entries) =>
  make(
    "p",
    "legend",
    entries.map(([kind, meaning]) =>
      make("span", "", make("span", "bar", stretch(kind, 0, 1)), meaning),
    ),
  );

/** @param {number} topic */
export const topicAddress = (topic) => address("ranking", [["topic", topics[topic].name]]);

/** @param {number} person */
export const personLink = (person) =>
  make("a", { href: address("person", [["id", people.ids[person]]]) }, people.names[person]);

/** A person's histogram at the size of a word. @param {number} person */
function sketch(person) {
  const shown = data.positions ? allTopics : topicsByShare(person).slice(0, 6);
  const tallest = Math.max(...shown.map((topic) => shareOf(person, topic)));
  const parts = shown.map((topic) => {
    const [part, share] = [make("i", tint(topic)), shareOf(person, topic)];
    if (data.positions) part.style.height = `${(100 * share) / tallest}%`;
    else Object.assign(part, { hidden: share < 0.02 }).style.width = `${100 * share}%`;
    return part;
  });
  return make(
    "span",
    { className: data.positions ? "columns" : "strip", ariaHidden: "true" },
    parts,
  );
}

/** The same in words. @param {number} person */
export function gist(person) {
  if (data.positions) return `expected ${nouns.topic[0]} ${figure(meanRating(person), 2)}`;
  return topicsByShare(person)
    .filter((topic, place) => place === 0 || (place === 1 && shareOf(person, topic) >= 0.1))
    .map((topic) => `${topics[topic].name}\u00a0${percent(shareOf(person, topic))}`)
    .join(", ");
}

/** @param {number} person @param {string} [remark] */
export const personRow = (person, remark) =>
  make(
    "li",
    "person",
    make(
      "div",
      "",
      personLink(person),
      make("small", "", [activity(person), gist(person)].filter(Boolean).join(" · ")),
    ),
    make("div", "aside", topics.length > 0 && sketch(person), remark && make("small", "", remark)),
  );
