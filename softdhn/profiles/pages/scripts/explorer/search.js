// Finding people, papers and places by what the reader types.

import { searchKey } from "../shared/words.js";
import { cachedForData, data, entriesOf, everyone, papers, people } from "./data.js";

/** How well a name fits, from the best. */
const FITS = { same: 0, start: 1, words: 2, id: 3, beginnings: 4, initials: 5, inside: 6 };

/**
 * @typedef {object} Index
 * @property {string[]} names
 * @property {string[]} ids
 * @property {string[]} texts folded words between spaces, starting with those of the name
 * @property {Map<string, number>} [synonyms] other whole names of an entry, folded
 * @property {boolean} [dropsArticles] "The Godfather" is "Godfather, The"
 */

const HYPHENATED = /\p{L}+(?:[-‐‑]\p{L}+)+/gu;
const ARTICLES = "the|an?|l[ae]s?|los|el|il|der|die|das";
const ARTICLE = new RegExp(`^(?:${ARTICLES}) (?=\\S)|, (?:${ARTICLES})(?= \\(|$)`, "gi");

/** @param {string} word */
const closedUp = (word) => word.replace(/\P{L}/gu, "");

/**
 * A word with a hyphen is found without it too: "Xiaoming", "spiderman".
 * @param {string[]} names
 * @param {string[]} ids
 * @param {(entry: number) => string} [more] other words to find it by
 * @returns {Index}
 */
export function indexOf(names, ids, more) {
  const texts = names.map((name, entry) => {
    const text = more ? `${name} ${more(entry)}` : name;
    const closed = /[-‐‑]/.test(text) ? (text.match(HYPHENATED) ?? []).map(closedUp) : [];
    return ` ${searchKey(`${text} ${closed.join(" ")}`)} `;
  });
  return { names, ids, texts };
}

/**
 * "AB" for "Smith, Anna B.", "Smith A.B." or "Anna B. Smith".
 * @param {string} name
 */
function initialsOf(name) {
  const [surname, given] = name.split(",");
  const words = (given ?? surname).match(/[\p{L}\p{M}]+/gu) ?? [];
  let givenNames = words.slice(0, -1);
  if (words.at(-1)?.length === 1) givenNames = words.filter((word) => word.length === 1);
  if (given) givenNames = words;
  return givenNames.map((word) => word[0]).join("");
}

export const peopleIndex = cachedForData(() => {
  if (data.positions) {
    const titles = people.names.map((name) => name.replace(ARTICLE, ""));
    const index = indexOf(
      titles,
      people.ids,
      (item) => people.names[item].match(ARTICLE)?.[0] ?? "",
    );
    return { ...index, dropsArticles: true };
  }
  return indexOf(people.names, people.ids, (person) => {
    const spellings = entriesOf(people.spellings[person]);
    const initials = [people.names[person], ...spellings].map(initialsOf);
    return [...spellings, ...initials, people.orcids[person]].join(" ");
  });
});

export const papersIndex = cachedForData(() =>
  indexOf(papers.titles, papers.ids, (paper) => papers.dois[paper]),
);

export const placeIndexes = cachedForData(() => {
  const { institutions, countries } = data;
  return {
    institutions: indexOf(
      institutions?.names ?? [],
      institutions?.ids ?? [],
      (place) => institutions?.spellings[place] ?? "",
    ),
    // A code such as "IN" or "USA" counts only whole.
    countries: {
      ...indexOf(countries?.names ?? [], countries?.ids ?? []),
      synonyms: synonymsOf(countries),
    },
  };
});

/** @param {Places | null} places */
const synonymsOf = (places) =>
  new Map(
    places?.spellings.flatMap((cell, place) =>
      entriesOf(cell).map((spelling) => [searchKey(spelling), place]),
    ),
  );

/**
 * Without the bracket or the quote that it stood in, or the page that a publisher's link adds.
 * @param {string} doi
 */
function bareDoi(doi) {
  const isClosing = doi.split(")").length > doi.split("(").length;
  return doi
    .replace(isClosing ? /\)$/ : /[\]>"”]$/, "")
    .replace(/(\/(full|abstract|html|meta|e?pdf)|\.pdf|\/)$/, "");
}

/**
 * The DOI or the ORCID in a link, as we write it; or else the text itself.
 * @param {string} text
 */
function pastedId(text) {
  const isLink = /^(https?:\/\/|[\w.]+\.org\/)/i.test(text);
  const path = isLink ? text.replace(/[?#].*/, "") : text;
  const plain = new URLSearchParams(`id=${path.replace(/[+&]/g, encodeURIComponent)}`).get("id");
  const doi = plain?.match(/10\.\d{4,9}\/\S*[^\s.,;]/)?.[0].toLowerCase();
  if (doi) return bareDoi(doi);
  return plain?.match(/\b000\d(-\d{4}){2}-\d{3}[\dX]\b/i)?.[0] ?? text;
}

/**
 * The entries that fit `query`, the best first, and how well the first one does.
 * @param {Index} index
 * @param {string} query
 */
export function search(index, query) {
  const typed = pastedId(query.trim());
  const plain = index.dropsArticles ? typed.replace(ARTICLE, "") : typed;
  const spellings = new Set([plain, plain.replace(HYPHENATED, closedUp)]);
  const fits = [...spellings].map((spelling) => fitTo(index, spelling));
  const ids = [query.trim(), typed, typed.toUpperCase()];
  const withId = ids.map((id) => index.ids.indexOf(id)).find((entry) => entry >= 0);
  const withSynonym = index.synonyms?.get(searchKey(typed));
  const byFit = Object.values(FITS).map(() => /** @type {number[]} */ ([]));
  index.texts.forEach((text, entry) => {
    let quality = entry === withId ? FITS.id : Infinity;
    if (entry === withSynonym) quality = FITS.same;
    for (const fit of fits) quality = Math.min(quality, fit(text, entry) ?? Infinity);
    if (quality < Infinity) byFit[quality].push(entry);
  });
  return { found: byFit.flat(), best: byFit.findIndex((some) => some.length) };
}

/**
 * Returns what tells how well an entry's text fits one spelling of a query, if it does.
 * @param {Index} index
 * @param {string} spelling
 */
function fitTo(index, spelling) {
  const sought = searchKey(spelling);
  const words = sought.split(" ");
  const takesInitials = index.ids === people.ids && words.length > 1 && !data.positions;
  const wholes = words.map((word) => ` ${word} `);
  const beginnings = words.map((word) => ` ${word}`);
  const initials = words.map((word) => ` ${word[0]} `);
  /** @param {string} text @param {number} entry */
  return (text, entry) => {
    const has = (/** @type {string} */ part) => text.includes(part);
    if (!sought) return undefined;
    if (text.startsWith(` ${sought} `)) {
      // A film's year is no part of its title.
      return searchKey(index.names[entry].split(" (")[0]) === sought ? FITS.same : FITS.start;
    }
    const hasAll = words.every(has);
    if (hasAll && wholes.every(has)) return FITS.words;
    if (hasAll) return beginnings.every(has) ? FITS.beginnings : FITS.inside;
    // "Anna Smith" may be someone who is known only as "Smith, A."
    const mayBe =
      takesInitials &&
      wholes.some(has) &&
      wholes.every((whole, n) => has(whole) || has(initials[n]));
    return mayBe && !/,\s*\p{L}\p{Ll}/u.test(index.names[entry]) ? FITS.initials : undefined;
  };
}

/**
 * The people that an id leads to: its holder, or those who now have its papers.
 * @param {string} id
 */
export function peopleWithId(id) {
  const person = people.ids.indexOf(id);
  return person >= 0
    ? [person]
    : everyone.filter((each) => entriesOf(people.formerIds[each]).includes(id));
}

/**
 * A link may hold another spelling: "USA", or one that has since been joined to an institution.
 * @param {Places | null} places
 * @param {string} id
 */
export function placeWithId(places, id) {
  const place = places?.ids.indexOf(id) ?? -1;
  if (place >= 0 || !places) return place;
  const spelled = places.spellings.findIndex((cell) => entriesOf(cell).includes(id));
  return spelled >= 0 ? spelled : (synonymsOf(places).get(searchKey(id)) ?? -1);
}
