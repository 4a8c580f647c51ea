// What a ranking is asked for: read from an address, written as one, and put in words.

import { address, heading, onwardLink } from "../shared/dom.js";
import { counted } from "../shared/words.js";
import { activityNoun, data, nouns, people, topicNamed, topics } from "./data.js";
import { labelling } from "./label/state.js";
import { peopleWithId, placeWithId } from "./search.js";
import { spanInWords } from "./span.js";

/** @typedef {import("./lookup.js").RankingRequest} RankingRequest */

/**
 * A link, or a view that is open, may name a topic that has since been renamed or merged.
 * @param {string} name
 */
export function topicOnceNamed(name) {
  if (topicNamed(name) >= 0) return topicNamed(name);
  const heir = labelling?.topics.find(({ former }) => former.includes(name.toLowerCase()));
  return heir ? topicNamed(heir.name) : -1;
}

/**
 * What a link asks for, and what it names that is not here.
 * @param {URLSearchParams} query
 */
export function requestOf(query) {
  /** @type {string[]} */
  const unknown = [];
  /**
   * @param {string} key
   * @param {string} noun
   * @param {(id: string) => number[]} find
   */
  const named = (key, noun, find) =>
    query.getAll(key).flatMap((id) => {
      const found = find(id).filter((each) => each >= 0);
      if (!found.length) unknown.push(`${noun} “${id}”`);
      return found;
    });
  const year = (/** @type {string} */ key) =>
    named(key, "year", (id) => (data.trend && /^[1-9]\d{3}$/.test(id) ? [Number(id)] : []))[0];
  const count = (/** @type {string} */ key) =>
    named(key, "number", (id) => (/^\d+$/.test(id) ? [Number(id)] : []))[0];
  /** @param {string} key @param {Places | null} places */
  const place = (key, places) => named(key, key, (id) => [placeWithId(places, id)])[0];
  /** @type {RankingRequest} */
  const request = {
    chosen: [...new Set(named("topic", nouns.topic.one, (name) => [topicOnceNamed(name)]))],
    excluded: [...new Set(named("without", nouns.person.one, peopleWithId))],
    from: year("from"),
    to: year("to"),
    institution: place("institution", data.institutions),
    country: place("country", data.countries),
    fewest: count("fewest"),
    most: count("most"),
  };
  return { request, unknown };
}

/**
 * @param {string} view
 * @param {RankingRequest} request
 * @param {string[][]} [subject] what the view is about, such as a topic's id
 */
export function requestAddress(view, request, subject = []) {
  const { chosen, excluded, from, to, institution, country, fewest, most } = request;
  const limits = {
    from,
    to,
    institution: data.institutions?.ids[institution ?? -1],
    country: data.countries?.ids[country ?? -1],
    fewest,
    most,
  };
  return address(view, [
    ...subject,
    ...chosen.map((topic) => ["topic", topics[topic].name]),
    ...excluded.map((person) => ["without", people.ids[person]]),
    ...Object.entries(limits)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => [key, String(value)]),
  ]);
}

/**
 * What is shown in place of an answer that would ignore a part of its link.
 * @param {string[]} unknown
 * @param {string} href the link without that part
 */
export const refusal = (unknown, href) => [
  heading("Not found", `This link asks for what this page does not have: ${unknown.join(", ")}.`),
  onwardLink(href, "Go on without that"),
];

/** @param {RankingRequest} request */
function countsInWords({ fewest, most }) {
  const { many } = activityNoun();
  if (most === undefined) return fewest ? `with ${fewest} or more ${many}` : "";
  if (fewest === most) return `with ${counted(most, activityNoun())}`;
  return fewest ? `with ${fewest} to ${most} ${many}` : `with ${most} or fewer ${many}`;
}

/** @param {RankingRequest} request */
export function requestInWords(request) {
  const { chosen, excluded, institution, country } = request;
  const years = spanInWords(request);
  const place = [data.institutions?.names[institution ?? -1], data.countries?.names[country ?? -1]]
    .filter(Boolean)
    .join(", ");
  const names = excluded.map((person) => people.names[person]).join("; ");
  return {
    mix: chosen.map((topic) => topics[topic].name).join(" + "),
    years,
    place,
    limits: [years, place, countsInWords(request)].filter(Boolean).join(" · "),
    without: names && `${names} and their co-${nouns.person.many}`,
  };
}
