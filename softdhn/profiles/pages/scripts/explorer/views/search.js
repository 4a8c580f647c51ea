// The list of people, and all that a search finds.

import { address, card, heading, longList, make, onwardLink, quietText } from "../../shared/dom.js";
import { capitalise, counted } from "../../shared/words.js";
import { data, everyone, nouns, topics } from "../data.js";
import { PLACE_NOUNS, topicLink } from "../parts.js";
import { paperRow, personRow, placeRow } from "../rows.js";
import { indexOf, papersIndex, peopleIndex, placeIndexes, search } from "../search.js";

/** @param {URLSearchParams} query */
export function peopleView(query) {
  return query.get("q") ? searchView(query) : everyoneView();
}

function everyoneView() {
  return [
    heading(
      capitalise(nouns.person.many),
      `${counted(everyone.length, nouns.person)}, the most active first`,
    ),
    data.doubts.length > 0 &&
      onwardLink(
        address("doubts"),
        `${counted(data.doubts.length, { one: "doubtful case", many: "doubtful cases" })} of who is who`,
      ),
    make(
      "section",
      "card",
      longList(everyone, (person) => personRow(person), 30),
    ),
  ];
}

/**
 * The kind with the best fit comes first, so that Enter opens it.
 * @param {URLSearchParams} query
 */
export function searchView(query) {
  const sought = (query.get("q") ?? "").trim();
  if (!sought) return everyoneView();
  const names = data.positions ? [] : topics.map(({ name }) => name);
  /**
   * @type {[noun: Noun, index: import("../search.js").Index, row: (found: number) => HTMLElement][]}
   */
  const kinds = [
    [nouns.person, peopleIndex(), (person) => personRow(person)],
    [nouns.topic, indexOf(names, []), (topic) => make("li", "paper", topicLink(topic))],
    [PLACE_NOUNS.countries, placeIndexes().countries, (place) => placeRow("countries", place)],
    [
      PLACE_NOUNS.institutions,
      placeIndexes().institutions,
      (place) => placeRow("institutions", place),
    ],
    [nouns.paper, papersIndex(), paperRow],
  ];
  const results = kinds
    .map(([noun, index, row]) => ({ noun, row, ...search(index, sought) }))
    .filter(({ found }) => found.length)
    .sort((a, b) => a.best - b.best);
  const counts = results.map(({ noun, found }) => counted(found.length, noun));
  return [
    heading("Search", `${counts.join(", ") || "Nothing"} found for “${sought}”`),
    ...results.map(({ noun, row, found }) =>
      card(capitalise(noun.many), longList(found, row, results.length > 1 ? 8 : 30)),
    ),
    !results.length && quietText("Nothing has all of those words. Try a part of the name."),
  ];
}
