// Institutions and countries: which lead in a topic, and the page of one.

import { colourOf } from "../../shared/charts.js";
import {
  address,
  card,
  fill,
  heading,
  longList,
  make,
  menu,
  onwardLink,
  quietText,
  tabLinks,
  twoColumns,
  withSeparators,
} from "../../shared/dom.js";
import { capitalise, counted, formatNumber } from "../../shared/words.js";
import {
  countsByFrequency,
  data,
  memberships,
  nouns,
  papers,
  sharesIn,
  topicNamed,
  topicOrder,
  topics,
  WHOLE,
} from "../data.js";
import {
  bar,
  barDownloads,
  colourClass,
  notFound,
  PLACE_KINDS,
  PLACE_NOUNS,
  placeLink,
  rankedRow,
} from "../parts.js";
import { changeCard, fieldShares, knownShares, profileCard } from "../profile.js";
import { pushAddress } from "../router.js";
import { activityInWords, papersCard, personRow, placeRow } from "../rows.js";
import { placeWithId } from "../search.js";
import { spellingsCard } from "./identity.js";

/** @typedef {import("../parts.js").PlaceKind} PlaceKind */

/** @param {Places} places @param {number} place */
const papersAt = (places, place) =>
  [...places.ofPapers.keys()].filter((paper) => places.ofPapers[paper].includes(place));

/** @param {PlaceKind} kind @param {URLSearchParams} query */
export function placesView(kind, query) {
  const places = data[kind];
  const name = query.get("topic");
  if (!places) return [heading(capitalise(kind), "This export holds none.")];
  if (name !== null && topicNamed(name) < 0) return notFound(nouns.topic.one, name);
  /** @param {PlaceKind} each @param {string | null} topic */
  const addressOf = (each, topic) => address(each, topic ? [["topic", topic]] : []);
  const options = [
    ["", `All ${nouns.paper.many}`],
    ...topicOrder().map((topic) => [topics[topic].name, topics[topic].name]),
  ];
  const results = make("div", "results");
  const switcher = make("div");
  /** @param {string | null} topic */
  function draw(topic) {
    fill(results, placeRanking(kind, topic ? topicNamed(topic) : -1, 25));
    const tabs = PLACE_KINDS.filter((each) => data[each]).map((each) => [
      addressOf(each, topic),
      capitalise(each),
    ]);
    fill(switcher, tabLinks(tabs, addressOf(kind, topic)));
  }
  /** @param {string} topic */
  function choose(topic) {
    pushAddress(addressOf(kind, topic));
    draw(topic);
  }
  draw(name);
  const total = counted(places.total, PLACE_NOUNS[kind]);
  const held = formatNumber(places.ids.length);
  const notes = [
    places.total > places.ids.length
      ? `${total}, of which this page holds the first ${held}.`
      : `${total}.`,
    `A ${nouns.paper.one} counts once for each of its ${kind}.`,
    places.unplaced > 0 &&
      `${activityInWords(places.unplaced)} ${places.unplaced > 1 ? "name" : "names"} none.`,
  ];
  return [
    make("div", "bar-above", heading(capitalise(kind), withSeparators(notes, " ")), switcher),
    make(
      "section",
      "card",
      topics.length > 0 &&
        make(
          "label",
          "inline",
          "Ranked by",
          menu(capitalise(nouns.topic.one), options, name ?? "", choose),
        ),
      results,
    ),
  ];
}

/**
 * By expected papers in a topic, or with -1 by all their papers.
 * @param {PlaceKind} kind
 * @param {number} topic
 * @param {number} step
 */
export function placeRanking(kind, topic, step) {
  const places = /** @type {Places} */ (data[kind]);
  /** @param {number[]} table @param {number} place */
  const amount = (table, place) =>
    places.counts[place] * (topic < 0 ? 1 : table[place * topics.length + topic] / WHOLE);
  const scores = places.ids.map((_, place) => amount(places.shares, place));
  const order = [...scores.keys()]
    .filter((place) => scores[place] >= 0.05)
    .sort((a, b) => scores[b] - scores[a]);
  const known = topic < 0 ? scores : scores.map(() => 0);
  papers.topics.forEach((guesses, paper) => {
    const share = papers.known[paper] && guesses.find(([each]) => each === topic)?.[1];
    if (share) for (const place of places.ofPapers[paper]) known[place] += share / WHOLE;
  });
  /**
   * Blank while the accuracy is not known.
   * @param {number} place
   */
  const band = (place) =>
    [places.lows, places.highs].map((table) => (table ? amount(table, place) : ""));
  /** @param {number} place */
  function context(place) {
    if (topic < 0) return counted(places.people[place], nouns.person);
    const [low, high] = band(place).map((end) => end !== "" && formatNumber(end));
    return `${low === high ? "" : `${low} to ${high} `}of ${activityInWords(places.counts[place])}`;
  }
  const colour = topic < 0 ? "tint-0" : colourClass(topic);
  const digits = topic < 0 ? 0 : 1;
  const most = scores[order[0]];
  /** @param {number} place @param {number} rank */
  const row = (place, rank) =>
    rankedRow(
      rank,
      placeLink(kind, place),
      context(place),
      formatNumber(scores[place], digits),
      bar(colour, known[place] / most, scores[place] / most),
    );
  const table = () => [
    [
      "rank",
      PLACE_NOUNS[kind].one,
      kind === "countries" ? "code" : "country",
      nouns.paper.many,
      "fractional",
      nouns.person.many,
      ...(topic < 0 ? [] : [nouns.topic.one, `expected ${nouns.paper.many}`, "low", "high"]),
    ],
    ...order.map((place, rank) => [
      rank + 1,
      places.names[place],
      (kind === "countries" ? places.ids : places.countries)[place],
      places.counts[place],
      places.fractional[place],
      places.people[place],
      ...(topic < 0 ? [] : [topics[topic].name, scores[place], ...band(place)]),
    ]),
  ];
  const inTopic = topic < 0 ? "" : ` in ${topics[topic].name}`;
  const title = `${capitalise(kind)} with the most ${nouns.paper.many}${inTopic}`;
  const notes = [`A ${nouns.paper.one} counts once for each of its ${kind}.`];
  if (!order.length) return [quietText("None.")];
  return [
    longList(order, row, step),
    barDownloads({ title, notes, table }, order, (place) => ({
      name: places.names[place],
      colour: colourOf(colour),
      solid: known[place],
      total: scores[place],
      text: `${formatNumber(scores[place], digits)} (${context(place)})`,
    })),
  ];
}

/** @param {PlaceKind} kind @param {URLSearchParams} query */
export function placeView(kind, query) {
  const places = data[kind];
  const id = query.get("id") ?? "";
  const noun = PLACE_NOUNS[kind].one;
  const place = placeWithId(places, id);
  if (!places || place < 0) return notFound(noun, id);
  const name = places.names[place];
  const count = places.counts[place];
  const own = papersAt(places, place);
  const country = data.countries?.names.indexOf(places.countries[place]) ?? -1;
  const facts = [
    `${activityInWords(count)} (${formatNumber(places.fractional[place], 1)} when shared out)`,
    counted(places.people[place], nouns.person),
    country >= 0 && placeLink("countries", country),
  ];
  const shares = sharesIn(places.shares, place);
  const [lows, highs] = [places.lows, places.highs].map((table) => table && sharesIn(table, place));
  const labelled = formatNumber(own.filter((paper) => papers.known[paper]).length);
  const basis = `${labelled} of ${activityInWords(count)} with a known ${nouns.topic.one}.`;
  const members = countsByFrequency(
    memberships().person.filter((_, each) => places.ofMemberships[each].includes(place)),
  );
  const institutions =
    kind === "countries"
      ? [...(data.institutions?.countries.keys() ?? [])].filter(
          (each) => data.institutions?.countries[each] === name,
        )
      : [];
  return [
    heading(name, withSeparators(facts)),
    twoColumns(
      [
        topics.length > 0 &&
          profileCard(
            { name, shares, lows, highs, known: knownShares(own, count), field: fieldShares() },
            basis,
          ),
        changeCard(name, own, places.changes[place]),
        papersCard(own, 8),
      ],
      [
        members.length > 0 &&
          card(
            capitalise(nouns.person.many),
            longList(
              members,
              ([person, here]) => personRow(person, `${formatNumber(here)} here`),
              8,
            ),
            topics.length > 0 &&
              onwardLink(
                address("ranking", [[noun, places.ids[place]]]),
                `Rank them by ${nouns.topic.one}`,
              ),
          ),
        institutions.length > 0 &&
          card(
            "Institutions",
            longList(institutions, (each) => placeRow("institutions", each), 6),
          ),
        kind === "institutions" && spellingsCard(place),
      ],
    ),
  ];
}
