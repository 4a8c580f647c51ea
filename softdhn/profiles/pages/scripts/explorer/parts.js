// Colours, bars and links that several views share.

import { barChart, colourOf } from "../shared/charts.js";
import { address, heading, make, onwardLink } from "../shared/dom.js";
import { saveButtons } from "../shared/saving.js";
import { formatNumber } from "../shared/words.js";
import { data, isOther, papers, people, topicOrder, topics } from "./data.js";
import { addressInSpan } from "./span.js";

const COLOURS = 12;

/**
 * The class that colours a topic. Colour never says anything that the text does not.
 * @param {number} topic
 */
export function colourClass(topic) {
  if (data.positions) return "tint-0";
  if (topic < 0 || isOther(topic)) return "tint-other";
  const number = topics.length > COLOURS ? topicOrder().indexOf(topic) : topic;
  return number < COLOURS ? `tint-${number}` : "tint-other";
}

/**
 * A topic's colour itself, for a drawing.
 * @param {number} topic
 */
export const topicColour = (topic) => colourOf(colourClass(topic));

/**
 * A stretch of a bar, as shares of its length.
 * @param {string} kind
 * @param {number} from
 * @param {number} to
 */
export function barSegment(kind, from, to) {
  const part = make("i", kind);
  Object.assign(part.style, { left: `${100 * from}%`, width: `${100 * Math.max(to - from, 0)}%` });
  return part;
}

/**
 * Solid as far as it is known, and pale from there.
 * @param {string} colour
 * @param {number} known
 * @param {number} total
 */
export const bar = (colour, known, total) =>
  make(
    "span",
    { className: `bar ${colour}`, ariaHidden: "true" },
    total - known > 0.001 && barSegment("inferred", known, total),
    barSegment("known", 0, Math.min(known, total)),
  );

/** @param {...([kind: string, meaning: string] | false)} entries */
export const legend = (...entries) =>
  make(
    "p",
    "legend",
    entries.map(
      (entry) =>
        entry && make("span", "", make("span", "bar", barSegment(entry[0], 0, 1)), entry[1]),
    ),
  );

/**
 * A row with a bar under it.
 * @param {Node | string} name
 * @param {string} context
 * @param {string} amount
 * @param {...(Node | false)} below
 */
export const barRow = (name, context, amount, ...below) =>
  make(
    "li",
    "measure",
    make("span", "name", name),
    make("span", "amount", make("small", "", context), make("b", "", amount)),
    below,
  );

/**
 * A row of a ranking, with its rank, from 0.
 * @param {number} rank
 * @param {Node} name
 * @param {string} context
 * @param {string} amount
 * @param {Node} drawn
 */
export const rankedRow = (rank, name, context, amount, drawn) =>
  make(
    "li",
    "ranked",
    make("span", "place", formatNumber(rank + 1)),
    make("span", "name", name),
    make("small", "", context),
    make("b", "", amount),
    drawn,
  );

/**
 * @param {string} view
 * @param {string} id
 * @param {string} label
 */
const linkTo = (view, id, label) => make("a", { href: addressInSpan(view, [["id", id]]) }, label);

/**
 * A rating has no page but its ranking.
 * @param {number} topic
 */
export const topicLink = (topic) =>
  data.positions
    ? make("a", { href: address("ranking", [["topic", topics[topic].name]]) }, topics[topic].name)
    : linkTo("topic", topics[topic].name, topics[topic].name);

/**
 * @param {number} topic
 * @param {string} [remark]
 * @param {boolean} [isSure]
 */
export const topicTag = (topic, remark = "", isSure = true) =>
  make(
    "span",
    `tag ${colourClass(topic)} ${isSure ? "sure" : ""}`,
    topicLink(topic),
    remark && ` ${remark}`,
  );

/** @param {number} person */
export const personLink = (person) => linkTo("person", people.ids[person], people.names[person]);

/** @param {number} paper */
export const paperLink = (paper) => linkTo("paper", papers.ids[paper], papers.titles[paper]);

/** @typedef {"institutions" | "countries"} PlaceKind */
/** @type {Record<PlaceKind, Noun>} */
export const PLACE_NOUNS = {
  institutions: { one: "institution", many: "institutions" },
  countries: { one: "country", many: "countries" },
};
export const PLACE_KINDS = /** @type {PlaceKind[]} */ (Object.keys(PLACE_NOUNS));

/** @param {PlaceKind} kind @param {number} place */
export const placeLink = (kind, place) =>
  linkTo(PLACE_NOUNS[kind].one, data[kind]?.ids[place] ?? "", data[kind]?.names[place] ?? "");

/**
 * What a link that leads nowhere shows.
 * @param {string} noun
 * @param {string} id
 */
export const notFound = (noun, id) => [
  heading("Not found", `This page has no ${noun} “${id}”.`),
  onwardLink(address("search", [["q", id]]), "Search for it"),
];

/**
 * The buttons that save a chart. Saved, it says what it is from and how far to trust it.
 * @param {import("../shared/saving.js").Figure} shown
 */
export const chartDownloads = (shown) =>
  saveButtons({ ...shown, notes: [...shown.notes, `From ${data.title}. ${data.trust.caption}`] });

const BARS_SAVED = 25; // the CSV has them all

/**
 * The buttons that save a list of bars.
 * @template Item
 * @param {{title: string, notes: string[], file?: string, table: () => (string | number)[][]}} about
 * @param {Item[]} items
 * @param {(item: Item) => import("../shared/charts.js").Bar} barOf
 */
export function barDownloads(about, items, barOf) {
  const notes = [
    ...about.notes,
    ...(items.length > BARS_SAVED
      ? [`The first ${BARS_SAVED} of ${formatNumber(items.length)}.`]
      : []),
  ];
  const isInferred =
    data.known === "topics" && topics.some(({ expected, known }) => expected - known > 0.5);
  if (isInferred)
    notes.push("A bar is solid as far as it is known, and pale where it is inferred.");
  return chartDownloads({
    ...about,
    notes: [notes.join(" ")],
    draw: (width) => barChart(about.title, items.slice(0, BARS_SAVED).map(barOf), width),
  });
}

/**
 * To the publisher's page, if the paper has a DOI.
 * @param {string} id
 */
export function doiLink(id) {
  const doi = papers.dois[papers.ids.indexOf(id)] || (/^10\.\d{4,9}\/\S+$/.test(id) ? id : "");
  const href = `https://doi.org/${encodeURIComponent(doi).replaceAll("%2F", "/")}`;
  return doi && make("a", { href, target: "_blank", rel: "noreferrer" }, `doi:${doi}`);
}
