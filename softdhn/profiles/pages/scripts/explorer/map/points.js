// What the map shows: its points, and the groups that colour them.

import { formatNumber } from "../../shared/words.js";
import {
  allTopics,
  data,
  everyone,
  isOther,
  meanRating,
  nouns,
  papers,
  people,
  topicOrder,
  topics,
} from "../data.js";
import { colourClass } from "../parts.js";

/**
 * @typedef {object} Group
 * @property {string} name
 * @property {string} tint the class that colours it
 * @property {boolean} hasRegion it may be named on the map
 *
 * @typedef {object} Points the most notable first
 * @property {number[]} xy
 * @property {string[]} ids
 * @property {string[]} names
 * @property {(point: number) => number} weight how many papers it stands for
 * @property {string} meaning of the colours
 * @property {Group[]} groups in the order of their key
 * @property {number[]} groupOf -1 for none
 */

const STEPS = 5; // of colour for ratings; views.css has a class for each

/**
 * @param {NonNullable<Contents["map"]>} map
 * @param {"people" | "papers"} kind
 * @returns {Points}
 */
export function pointsOf(map, kind) {
  if (kind === "papers") {
    const groups = byTopic(papers.topics.map((guesses) => guesses[0]?.[0] ?? -1));
    return { xy: map.papers, ids: papers.ids, names: papers.titles, weight: () => 1, ...groups };
  }
  const groups = data.positions ? byRating() : byTopic(people.mainTopics);
  const weight = (/** @type {number} */ person) => people.counts[person] || 1;
  return { xy: map.people, ids: people.ids, names: people.names, weight, ...groups };
}

/** @param {number[]} topicOf */
function byTopic(topicOf) {
  const groupOfTopic = allTopics.map((topic) => topicOrder().indexOf(topic));
  return {
    meaning: `main ${nouns.topic.one}`,
    groups: topicOrder().map((topic) => ({
      name: topics[topic].name,
      tint: colourClass(topic),
      hasRegion: !isOther(topic),
    })),
    groupOf: topicOf.map((topic) => (topic < 0 ? -1 : groupOfTopic[topic])),
  };
}

/** Fifths of the items, as most expected ratings lie within a small part of the scale. */
function byRating() {
  const means = everyone.map((item) => Number(meanRating(item).toFixed(2)));
  const sorted = Float64Array.from(means).sort();
  const fifths = Array.from({ length: STEPS }, (_, step) =>
    Math.floor((step * means.length) / STEPS),
  );
  const starts = [...new Set(fifths.map((place) => sorted[place]))];
  const groups = starts.map((start, step) => {
    const end = sorted.findLast((mean) => mean < (starts[step + 1] ?? Infinity)) ?? start;
    return {
      name: [...new Set([start, end])].map((mean) => formatNumber(mean, 2)).join(" to "),
      tint: `step-${Math.round((step * (STEPS - 1)) / Math.max(starts.length - 1, 1))}`,
      hasRegion: false,
    };
  });
  return {
    meaning: `expected ${nouns.topic.one}`,
    groups,
    groupOf: means.map((mean) => starts.findLastIndex((start) => start <= mean)),
  };
}
