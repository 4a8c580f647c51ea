// One person: their histogram, how sure it is, their papers and similar people.

import { address, longList, make } from "../shared/dom.js";
import { card, heading, twoColumns } from "../shared/layout.js";
import { capital, figure, percent } from "../shared/words.js";
import {
  allTopics,
  data,
  knownPapers,
  papers,
  people,
  shareOf,
  similarTo,
  topics,
  topicsByShare,
  WHOLE,
} from "./data.js";
import {
  activity,
  bar,
  gist,
  legend,
  nouns,
  personRow,
  stretch,
  tint,
  topicAddress,
} from "./parts.js";

/** @param {URLSearchParams} query */
export function personView(query) {
  const id = query.get("id") ?? "";
  const person = people.ids.indexOf(id);
  if (person < 0)
    return [heading("Not found", `This page has no ${nouns.person[0]} with the id “${id}”.`)];
  const name = people.names[person];
  const hasNamesake = people.names.indexOf(name) !== people.names.lastIndexOf(name);
  const facts = [activity(person), gist(person), hasNamesake && `id ${id}`].filter(Boolean);
  const works = people.papers[person].length > 0 && papersCard(person);
  return [
    heading(name, facts.join(" · ")),
    topics.length ? twoColumns([histogramCard(person), works], [similarCard(person)]) : works,
  ];
}

/** @param {number} person */
function histogramCard(person) {
  const [count, radius] = [people.counts[person], people.radii[person]];
  const isGiven = data.known === "histograms" && radius === 0;
  const known = knownPapers(person).map((amount, topic) =>
    isGiven ? shareOf(person, topic) : amount / (count || 1),
  );
  const open = data.known === "topics" && count ? 1 - people.known[person] / count : 1;
  const hasRange = !data.positions && Boolean(radius);
  const longest = data.positions
    ? Math.max(...allTopics.map((topic) => shareOf(person, topic)))
    : 1;
  /** @param {number} topic */
  function row(topic) {
    const share = shareOf(person, topic);
    // No share is out by more than the radius, nor by more than the unknown papers allow.
    const low = Math.max(known[topic], share - (radius ?? 0));
    const high = Math.min(known[topic] + open, share + (radius ?? 0), 1);
    const drawn = bar(
      tint(topic),
      (data.known === "ratings" ? share : known[topic]) / longest,
      share / longest,
    );
    if (hasRange) drawn.append(stretch("range", low, high));
    return make(
      "li",
      "measure",
      make("a", { href: topicAddress(topic) }, topics[topic].name),
      make(
        "span",
        "amount",
        hasRange && make("small", "", `${figure(100 * low)} to ${percent(high)}`),
        make("b", "", percent(share)),
      ),
      drawn,
    );
  }
  const shown = data.positions
    ? allTopics
    : topicsByShare(person).filter((topic) => shareOf(person, topic) > 0);
  return card(
    `${data.known === "ratings" ? "Expected " : ""}${data.known === "ratings" ? nouns.topic[1] : capital(nouns.topic[1])}`,
    hasRange && legend(["known", "known"], ["inferred", "inferred"], ["range", "likely range"]),
    longList(shown, row, data.positions ? 21 : 6),
    make("p", "quiet", certainty(person)),
  );
}

/** @param {number} person */
function certainty(person) {
  const [count, known, radius] = [
    people.counts[person],
    people.known[person],
    people.radii[person],
  ];
  if (radius === 0) {
    return data.known === "topics"
      ? `Exact: the ${nouns.topic[0]} of every ${nouns.paper[0]} is known.`
      : "These shares were given.";
  }
  const basis = {
    topics: `${figure(known)} of ${activity(person)} ${known === 1 ? "has" : "have"} a known ${nouns.topic[0]}.`,
    ratings: count
      ? `Estimated from its ${activity(person)} and from those of other ${nouns.person[1]}.`
      : `It has no ${nouns.topic[0]} yet.`,
    histograms: "These shares are inferred.",
    nothing: "",
  }[data.known];
  if (radius === null) return basis;
  const bound = data.positions
    ? `the ${nouns.topic[1]} are out by at most ${figure(radius, 2)} on average`
    : `at most ${percent(radius)} of the whole is under the wrong ${nouns.topic[0]}`;
  return `${basis} For 9 in 10 such ${nouns.person[1]}, ${bound}.`;
}

/** @param {number} person */
function papersCard(person) {
  /** @param {number} paper */
  function row(paper) {
    const [title, doi, isKnown] = [papers.titles[paper], papers.dois[paper], papers.known[paper]];
    const href = `https://doi.org/${encodeURIComponent(doi).replaceAll("%2F", "/")}`;
    const tags = papers.topics[paper].map(([topic, share]) =>
      make(
        "span",
        `tag ${tint(topic)} ${isKnown ? "sure" : ""}`,
        make("b", "", topics[topic].name),
        isKnown ? " known" : ` inferred, ${percent(share / WHOLE)}`,
      ),
    );
    return make(
      "li",
      "paper",
      doi
        ? make("a", { href, target: "_blank", rel: "noreferrer" }, title)
        : make("span", "", title),
      make("div", "tags", tags),
    );
  }
  const knownFirst = people.papers[person].toSorted(
    (a, b) => Number(papers.known[b]) - Number(papers.known[a]),
  );
  return card(capital(nouns.paper[1]), longList(knownFirst, row, 15));
}

/** @param {number} person */
function similarCard(person) {
  const { order, percents } = similarTo(person);
  const pairs = [
    ["topic", topics[topicsByShare(person)[0]].name],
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
      : make("p", "quiet", `No other ${nouns.person[0]} has enough to compare.`),
    !data.positions &&
      make(
        "a",
        { className: "onward", href: address("ranking", pairs) },
        `Rank others in this ${nouns.topic[0]}, without co-${nouns.person[1]}`,
      ),
  );
}
