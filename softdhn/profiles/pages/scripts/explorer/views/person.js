// One person: their histogram, how sure it is, their papers and similar people.

import { address, longList, make } from "../../shared/dom.js";
import { card, heading, onward, quiet, separated, twoColumns } from "../../shared/layout.js";
import { counted, figure, percent } from "../../shared/words.js";
import {
  allTopics,
  data,
  meanRating,
  nouns,
  papersOf,
  people,
  placesOf,
  ratingsOf,
  shareOf,
  sharesIn,
  sum,
  topics,
  topicsBy,
} from "../data.js";
import { similarTo } from "../lookup.js";
import {
  bar,
  legend,
  measure,
  notFound,
  personLink,
  PLACE_KINDS,
  placeLink,
  savingBars,
  topicColour,
  topicLink,
} from "../parts.js";
import { changeCard, knownShares, profileCard } from "../profile.js";
import { activity, gist, papersCard, particulars, personRow } from "../rows.js";
import { peopleWithId } from "../search.js";
import { identityCard } from "./identity.js";

/** @param {URLSearchParams} query */
export function personView(query) {
  const id = query.get("id") ?? "";
  const holders = peopleWithId(id);
  if (!holders.length) return notFound(nouns.person[0], id);
  if (holders.length > 1) return choiceOfPeople(id, holders);
  const [person] = holders;
  const [name, own, orcid] = [people.names[person], papersOf(person), people.orcids[person]];
  const hasNamesake = people.names.indexOf(name) !== people.names.lastIndexOf(name);
  const facts = [
    activity(people.counts[person]),
    gist(person),
    ...PLACE_KINDS.flatMap((kind) =>
      placesOf(data[kind], person)
        .slice(0, kind === "countries" ? 1 : 2)
        .map((place) => placeLink(kind, place)),
    ),
    orcid && `ORCID ${orcid}`,
    hasNamesake && `id ${people.ids[person]}`,
  ];
  const title = heading(name, separated(facts));
  if (people.spellings[person]) title.append(quiet(`Also written ${people.spellings[person]}`));
  const shares =
    topics.length > 0 && (data.positions ? ratingsCard(person) : topicsOfPerson(person));
  return [
    title,
    twoColumns(
      [shares, changeCard(name, own, people.changes[person]), papersCard(own, 10)],
      [topics.length > 0 && similarCard(person), identityCard(person)],
    ),
  ];
}

/** An old link may name someone who has since been told apart from their namesakes. @param {string} id @param {number[]} holders */
const choiceOfPeople = (id, holders) => [
  heading(
    "Which one?",
    `The ${nouns.paper[1]} of “${id}” belong to ${counted(holders.length, nouns.person)}.`,
  ),
  make(
    "section",
    "card",
    longList(
      holders,
      (person) =>
        make(
          "li",
          "entry",
          make("div", "", personLink(person), make("small", "", particulars(person))),
        ),
      30,
    ),
  ),
];

/** @param {number} person */
function topicsOfPerson(person) {
  const [count, radius, shares] = [
    people.counts[person],
    people.radii[person],
    sharesIn(people.shares, person),
  ];
  const known = radius === 0 ? shares : knownShares(papersOf(person), count);
  const open = data.known === "topics" && count ? 1 - people.known[person] / count : 1;
  // No share is out by more than the radius, nor by more than the unknown papers allow.
  const ranges = radius &&
    !people.areVague[person] && {
      lows: shares.map((share, topic) => Math.max(known[topic], share - radius)),
      highs: shares.map((share, topic) => Math.min(known[topic] + open, share + radius, 1)),
    };
  return profileCard({ name: people.names[person], shares, known, ...ranges }, certainty(person));
}

/** @param {number} person */
function certainty(person) {
  const [known, radius] = [people.known[person], people.radii[person]];
  if (radius === 0)
    return data.known === "topics"
      ? `Exact: the ${nouns.topic[0]} of every ${nouns.paper[0]} is known.`
      : "These shares were given.";
  const basis =
    data.known === "topics"
      ? `${figure(known)} of ${activity(people.counts[person])} ${known === 1 ? "has" : "have"} a known ${nouns.topic[0]}.`
      : "These shares are inferred.";
  if (radius === null) return basis;
  if (people.areVague[person])
    return `Too few ${nouns.paper[1]} to tell: these shares are only a best guess. ${basis}`;
  const bound = radius < 0.005 ? "under 1%" : `at most ${percent(radius)}`;
  return `${basis} For 9 in 10 such ${nouns.person[1]}, ${bound} of the whole is under the wrong ${nouns.topic[0]}.`;
}

/** The estimate, beside the ratings that the item was given. @param {number} person */
function ratingsCard(person) {
  const [shares, given, radius] = [
    sharesIn(people.shares, person),
    ratingsOf(person),
    people.radii[person],
  ];
  const [count, positions] = [sum(given), data.positions ?? []];
  const own = allTopics.map((topic) => (count ? given[topic] / count : 0));
  const longest = Math.max(...shares, ...own);
  /** @param {number} topic */
  const row = (topic) =>
    measure(
      topicLink(topic),
      given[topic] ? `${figure(given[topic])} given` : "",
      percent(shares[topic]),
      bar("tint-0", radius === 0 ? shares[topic] / longest : 0, shares[topic] / longest),
      count > 0 && bar("tint-1 thin", own[topic] / longest, own[topic] / longest),
    );
  const mean = figure(sum(own.map((share, topic) => share * positions[topic])), 2);
  const doubt = radius ? `, give or take ${figure(radius, 2)} stars` : "";
  const explanation = [
    count
      ? `Its own ${count > 1 ? `${activity(count)} average` : `${nouns.topic[0]} is`} ${mean}.`
      : data.known === "ratings" && `It has no ${nouns.topic[0]} yet.`,
    radius === 0
      ? "These shares were given."
      : `The estimate also draws on other ${nouns.person[1]}.`,
    radius &&
      `For 9 in 10 such ${nouns.person[1]}, the ${nouns.topic[1]} are out by at most ${figure(radius, 2)} stars on average.`,
  ]
    .filter(Boolean)
    .join(" ");
  const table = () => [
    [nouns.topic[0], "expected share", "given"],
    ...allTopics.map((topic) => [topics[topic].name, shares[topic], given[topic] ?? ""]),
  ];
  return card(
    `Expected ${nouns.topic[1]}`,
    make("p", "verdict", `${figure(meanRating(person), 2)}${doubt}`),
    quiet(explanation),
    count > 0 && legend(["inferred tint-0", "expected from many"], ["known tint-1", "given"]),
    make("ul", "rows ratings", allTopics.map(row)),
    savingBars(
      {
        title: `Expected ${nouns.topic[1]} of ${people.names[person]}`,
        notes: [explanation],
        table,
      },
      allTopics,
      (topic) => ({
        name: topics[topic].name,
        colour: topicColour(topic),
        solid: 0,
        total: shares[topic],
        text: percent(shares[topic]) + (given[topic] ? ` · ${figure(given[topic])} given` : ""),
      }),
    ),
  );
}

/** @param {number} person */
function similarCard(person) {
  const { order, percents } = similarTo(person);
  const [first] = topicsBy((topic) => shareOf(person, topic));
  const pairs = [
    ["topic", topics[first].name],
    ["without", people.ids[person]],
  ];
  return card(
    `Similar ${nouns.person[1]}`,
    order.length
      ? make(
          "ul",
          "rows",
          order.slice(0, 8).map((other) => personRow(other, `${percents[other]}% alike`)),
        )
      : quiet(`No other ${nouns.person[0]} has enough to compare.`),
    !data.positions &&
      shareOf(person, first) > 0 &&
      onward(
        address("ranking", pairs),
        `Rank others in ${topics[first].name}, without co-${nouns.person[1]}`,
      ),
  );
}
