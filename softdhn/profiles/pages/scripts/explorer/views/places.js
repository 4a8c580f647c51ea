// Institutions and countries: which lead in a topic, and the page of one.

import { colourOf } from "../../shared/charts.js";
import { address, fill, longList, make, menu } from "../../shared/dom.js";
import {
  card,
  heading,
  onward,
  quiet,
  separated,
  tabLinks,
  twoColumns,
} from "../../shared/layout.js";
import { capital, counted, figure } from "../../shared/words.js";
import {
  data,
  memberships,
  nouns,
  papers,
  sharesIn,
  tallied,
  topicNamed,
  topicOrder,
  topics,
  WHOLE,
} from "../data.js";
import {
  bar,
  notFound,
  PLACE_KINDS,
  PLACE_NOUNS,
  placeLink,
  rankedRow,
  savingBars,
  tint,
} from "../parts.js";
import { changeCard, fieldShares, knownShares, profileCard } from "../profile.js";
import { pushAddress } from "../router.js";
import { activity, papersCard, personRow, placeRow } from "../rows.js";
import { placeWithId } from "../search.js";
import { spellingsCard } from "./identity.js";

/** @typedef {import("../parts.js").PlaceKind} PlaceKind */

/** @param {Places} places @param {number} place */
const papersAt = (places, place) =>
  [...places.ofPapers.keys()].filter((paper) => places.ofPapers[paper].includes(place));

/** @param {PlaceKind} kind @param {URLSearchParams} query */
export function placesView(kind, query) {
  const [places, name] = [data[kind], query.get("topic")];
  if (!places) return [heading(capital(kind), "This export holds none.")];
  if (name !== null && topicNamed(name) < 0) return notFound(nouns.topic[0], name);
  /** @param {PlaceKind} each @param {string | null} topic */
  const addressOf = (each, topic) => address(each, topic ? [["topic", topic]] : []);
  const options = [
    ["", `All ${nouns.paper[1]}`],
    ...topicOrder().map((topic) => [topics[topic].name, topics[topic].name]),
  ];
  const [results, switcher] = [make("div", "results"), make("div")];
  /** @param {string | null} topic */
  function draw(topic) {
    fill(results, placeRanking(kind, topic ? topicNamed(topic) : -1, 25));
    const tabs = PLACE_KINDS.filter((each) => data[each]).map((each) => [
      addressOf(each, topic),
      capital(each),
    ]);
    fill(switcher, tabLinks(tabs, addressOf(kind, topic)));
  }
  /** @param {string} topic */
  function choose(topic) {
    pushAddress(addressOf(kind, topic));
    draw(topic);
  }
  draw(name);
  const notes = [
    `${counted(places.total, PLACE_NOUNS[kind])}${places.total > places.ids.length ? `, of which this page holds the first ${figure(places.ids.length)}` : ""}.`,
    `A ${nouns.paper[0]} counts once for each of its ${kind}.`,
    places.unplaced > 0 &&
      `${activity(places.unplaced)} ${places.unplaced > 1 ? "name" : "names"} none.`,
  ];
  return [
    make("div", "bar-above", heading(capital(kind), separated(notes, " ")), switcher),
    make(
      "section",
      "card",
      topics.length > 0 &&
        make(
          "label",
          "inline",
          "Ranked by",
          menu(capital(nouns.topic[0]), options, name ?? "", choose),
        ),
      results,
    ),
  ];
}

/** By expected papers in a topic, or with -1 by all their papers. @param {PlaceKind} kind @param {number} topic @param {number} step */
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
  /** Blank while the accuracy is not known. @param {number} place */
  const band = (place) =>
    [places.lows, places.highs].map((table) => (table ? amount(table, place) : ""));
  /** @param {number} place */
  function context(place) {
    if (topic < 0) return counted(places.people[place], nouns.person);
    const [low, high] = band(place).map((end) => end !== "" && figure(end));
    return `${low === high ? "" : `${low} to ${high} `}of ${activity(places.counts[place])}`;
  }
  const [colour, digits, most] =
    topic < 0 ? ["tint-0", 0, scores[order[0]]] : [tint(topic), 1, scores[order[0]]];
  /** @param {number} place @param {number} rank */
  const row = (place, rank) =>
    rankedRow(
      rank,
      placeLink(kind, place),
      context(place),
      figure(scores[place], digits),
      bar(colour, known[place] / most, scores[place] / most),
    );
  const table = () => [
    [
      "rank",
      PLACE_NOUNS[kind][0],
      kind === "countries" ? "code" : "country",
      nouns.paper[1],
      "fractional",
      nouns.person[1],
      ...(topic < 0 ? [] : [nouns.topic[0], `expected ${nouns.paper[1]}`, "low", "high"]),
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
  const title = `${capital(kind)} with the most ${nouns.paper[1]}${topic < 0 ? "" : ` in ${topics[topic].name}`}`;
  const notes = [`A ${nouns.paper[0]} counts once for each of its ${kind}.`];
  if (!order.length) return [quiet("None.")];
  return [
    longList(order, row, step),
    savingBars({ title, notes, table }, order, (place) => ({
      name: places.names[place],
      colour: colourOf(colour),
      solid: known[place],
      total: scores[place],
      text: `${figure(scores[place], digits)} (${context(place)})`,
    })),
  ];
}

/** @param {PlaceKind} kind @param {URLSearchParams} query */
export function placeView(kind, query) {
  const [places, id, noun] = [data[kind], query.get("id") ?? "", PLACE_NOUNS[kind][0]];
  const place = placeWithId(places, id);
  if (!places || place < 0) return notFound(noun, id);
  const [name, count, own] = [places.names[place], places.counts[place], papersAt(places, place)];
  const country = data.countries?.names.indexOf(places.countries[place]) ?? -1;
  const facts = [
    `${activity(count)} (${figure(places.fractional[place], 1)} when shared out)`,
    counted(places.people[place], nouns.person),
    country >= 0 && placeLink("countries", country),
  ];
  const shares = sharesIn(places.shares, place);
  const [lows, highs] = [places.lows, places.highs].map((table) => table && sharesIn(table, place));
  const basis = `${figure(own.filter((paper) => papers.known[paper]).length)} of ${activity(count)} with a known ${nouns.topic[0]}.`;
  const members = tallied(
    memberships().person.filter((_, each) => places.ofMemberships[each].includes(place)),
  );
  const institutions =
    kind === "countries"
      ? [...(data.institutions?.countries.keys() ?? [])].filter(
          (each) => data.institutions?.countries[each] === name,
        )
      : [];
  return [
    heading(name, separated(facts)),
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
            capital(nouns.person[1]),
            longList(members, ([person, here]) => personRow(person, `${figure(here)} here`), 8),
            topics.length > 0 &&
              onward(
                address("ranking", [[noun, places.ids[place]]]),
                `Rank them by ${nouns.topic[0]}`,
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
