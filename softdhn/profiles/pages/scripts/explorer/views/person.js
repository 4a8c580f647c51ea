// One person: their histogram, how sure it is, their papers and similar people.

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
import { counted, formatNumber, percent } from "../../shared/words.js";
import {
  allTopics,
  data,
  isGuess,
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
import { likelyShare, similarTo } from "../lookup.js";
import {
  bar,
  barDownloads,
  barRow,
  legend,
  notFound,
  personLink,
  PLACE_KINDS,
  placeLink,
  topicColour,
  topicLink,
} from "../parts.js";
import { changeCard, knownShares, profileCard } from "../profile.js";
import { activityInWords, papersCard, personDetails, personRow, profileInWords } from "../rows.js";
import { peopleWithId } from "../search.js";
import { identityCard } from "./identity.js";

/** @param {URLSearchParams} query */
export function personView(query) {
  const id = query.get("id") ?? "";
  const holders = peopleWithId(id);
  if (!holders.length) return notFound(nouns.person.one, id);
  if (holders.length > 1) return choiceOfPeople(id, holders);
  const [person] = holders;
  const name = people.names[person];
  const own = papersOf(person);
  const orcid = people.orcids[person];
  const hasNamesake = people.names.indexOf(name) !== people.names.lastIndexOf(name);
  const facts = [
    activityInWords(people.counts[person]),
    profileInWords(person),
    ...PLACE_KINDS.flatMap((kind) =>
      placesOf(data[kind], person)
        .slice(0, kind === "countries" ? 1 : 2)
        .map((place) => placeLink(kind, place)),
    ),
    orcid && `ORCID ${orcid}`,
    hasNamesake && `id ${people.ids[person]}`,
  ];
  const title = heading(name, withSeparators(facts));
  if (people.spellings[person]) title.append(quietText(`Also written ${people.spellings[person]}`));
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

/**
 * An old link may name someone who has since been told apart from their namesakes.
 * @param {string} id
 * @param {number[]} holders
 */
const choiceOfPeople = (id, holders) => [
  heading(
    "Which one?",
    `The ${nouns.paper.many} of “${id}” belong to ${counted(holders.length, nouns.person)}.`,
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
          make("div", "", personLink(person), make("small", "", personDetails(person))),
        ),
      30,
    ),
  ),
];

/** @param {number} person */
function topicsOfPerson(person) {
  const count = people.counts[person];
  const radius = people.radii[person];
  const shares = sharesIn(people.shares, person);
  const known = radius === 0 ? shares : knownShares(papersOf(person), count);
  const likely = shares.flatMap((share, topic) => likelyShare(person, share, known[topic]) ?? []);
  const ranges = radius && {
    lows: likely.map(({ low }) => low),
    highs: likely.map(({ high }) => high),
  };
  return profileCard(
    { name: people.names[person], shares, known, isGuess: isGuess(person), ...ranges },
    certaintyInWords(person),
  );
}

/** @param {number} person */
function certaintyInWords(person) {
  const known = people.known[person];
  const radius = people.radii[person];
  if (radius === 0)
    return data.known === "topics"
      ? `Exact: the ${nouns.topic.one} of every ${nouns.paper.one} is known.`
      : "These shares were given.";
  const basis =
    data.known === "topics"
      ? `${formatNumber(known)} of ${activityInWords(people.counts[person])} ${known === 1 ? "has" : "have"} a known ${nouns.topic.one}.`
      : "These shares are inferred.";
  if (radius === null) return `It is not known how far these shares may be out. ${basis}`;
  if (people.areVague[person])
    return `Too few ${nouns.paper.many} to tell: these shares are only a best guess. ${basis}`;
  const bound = radius < 0.005 ? "under 1%" : `at most ${percent(radius)}`;
  return `${basis} For 9 in 10 such ${nouns.person.many}, ${bound} of the whole is under the wrong ${nouns.topic.one}.`;
}

/**
 * The estimate, beside the ratings that the item was given.
 * @param {number} person
 */
function ratingsCard(person) {
  const shares = sharesIn(people.shares, person);
  const given = ratingsOf(person);
  const radius = people.radii[person];
  const count = sum(given);
  const positions = data.positions ?? [];
  const own = allTopics.map((topic) => (count ? given[topic] / count : 0));
  const longest = Math.max(...shares, ...own);
  /** @param {number} topic */
  const row = (topic) =>
    barRow(
      topicLink(topic),
      given[topic] ? `${formatNumber(given[topic])} given` : "",
      percent(shares[topic]),
      bar("tint-0", radius === 0 ? shares[topic] / longest : 0, shares[topic] / longest),
      count > 0 && bar("tint-1 thin", own[topic] / longest, own[topic] / longest),
    );
  const mean = formatNumber(sum(own.map((share, topic) => share * positions[topic])), 2);
  const doubt = radius ? `, give or take ${formatNumber(radius, 2)}` : "";
  const explanation = [
    count
      ? `Its own ${count > 1 ? `${activityInWords(count)} average` : `${nouns.topic.one} is`} ${mean}.`
      : data.known === "ratings" && `It has no ${nouns.topic.one} yet.`,
    radius === 0
      ? "These shares were given."
      : `The estimate also draws on other ${nouns.person.many}.`,
    radius &&
      `For 9 in 10 such ${nouns.person.many}, the ${nouns.topic.many} are out by at most ${formatNumber(radius, 2)} on average.`,
  ]
    .filter(Boolean)
    .join(" ");
  const table = () => [
    [nouns.topic.one, "expected share", "given"],
    ...allTopics.map((topic) => [topics[topic].name, shares[topic], given[topic] ?? ""]),
  ];
  return card(
    `Expected ${nouns.topic.many}`,
    make("p", "verdict", `${formatNumber(meanRating(person), 2)}${doubt}`),
    quietText(explanation),
    count > 0 && legend(["inferred tint-0", "expected from many"], ["known tint-1", "given"]),
    make("ul", "rows ratings", allTopics.map(row)),
    barDownloads(
      {
        title: `Expected ${nouns.topic.many} of ${people.names[person]}`,
        notes: [explanation],
        table,
      },
      allTopics,
      (topic) => ({
        name: topics[topic].name,
        colour: topicColour(topic),
        solid: 0,
        total: shares[topic],
        text:
          percent(shares[topic]) + (given[topic] ? ` · ${formatNumber(given[topic])} given` : ""),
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
    `Similar ${nouns.person.many}`,
    quietText(
      data.positions
        ? `Alike in the shares of their ${nouns.topic.many}, whatever they are about and whoever rated them.`
        : `Alike in the shares of their ${nouns.topic.many}.`,
    ),
    order.length
      ? make(
          "ul",
          "rows",
          order.slice(0, 8).map((other) => personRow(other, `${percents[other]}% alike`)),
        )
      : quietText(`No other ${nouns.person.one} has enough to compare.`),
    !data.positions &&
      shareOf(person, first) > 0 &&
      onwardLink(
        address("ranking", pairs),
        `Rank others in ${topics[first].name}, without co-${nouns.person.many}`,
      ),
  );
}
