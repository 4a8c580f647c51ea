// Finding people, papers and places by what the reader types.

import { searchKey } from "../shared/words.js";
import { cachedForData, data, entriesOf, everyone, papers, people } from "./data.js";

/** How well a name fits, from the best. */
const FITS = { same: 0, start: 1, words: 2, id: 3, beginnings: 4, initials: 5, inside: 6 };

/**
 * @typedef {{names: string[], texts: string[], ids: string[]}} Index
 * Each text holds folded words between spaces, starting with those of the name.
 */

/**
 * @param {string[]} names
 * @param {string[]} ids
 * @param {(entry: number) => string} [more] other words to find it by
 * @returns {Index}
 */
export const indexOf = (names, ids, more) => ({
  names,
  ids,
  texts: names.map((name, entry) => ` ${searchKey(more ? `${name} ${more(entry)}` : name)} `),
});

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

export const peopleIndex = cachedForData(() =>
  indexOf(people.names, people.ids, (person) => {
    if (data.positions) return "";
    const spellings = entriesOf(people.spellings[person]);
    const initials = [people.names[person], ...spellings].map(initialsOf);
    return [...spellings, ...initials, people.orcids[person]].join(" ");
  }),
);

export const papersIndex = cachedForData(() =>
  indexOf(papers.titles, papers.ids, (paper) => papers.dois[paper]),
);

export const placeIndexes = cachedForData(() => {
  /** @param {Places | null} places */
  const indexed = (places) =>
    indexOf(places?.names ?? [], places?.ids ?? [], (place) => places?.spellings[place] ?? "");
  return { institutions: indexed(data.institutions), countries: indexed(data.countries) };
});

/**
 * The entries that fit `query`, the best first, and how well the first one does.
 * @param {Index} index
 * @param {string} query
 */
export function search(index, query) {
  const sought = searchKey(query);
  const words = sought.split(" ");
  const withId = index.ids.indexOf(query.trim());
  const takesInitials = index.ids === people.ids && words.length > 1 && !data.positions;
  const wholes = words.map((word) => ` ${word} `);
  const beginnings = words.map((word) => ` ${word}`);
  const initials = words.map((word) => ` ${word[0]} `);
  /** @param {string} text @param {number} entry */
  function fit(text, entry) {
    const has = (/** @type {string} */ part) => text.includes(part);
    if (!sought) return entry === withId ? FITS.id : undefined;
    if (text.startsWith(` ${sought} `)) {
      // A film's year is no part of its title.
      return searchKey(index.names[entry].split(" (")[0]) === sought ? FITS.same : FITS.start;
    }
    const hasAll = words.every(has);
    if (hasAll && wholes.every(has)) return FITS.words;
    if (entry === withId) return FITS.id;
    if (hasAll) return beginnings.every(has) ? FITS.beginnings : FITS.inside;
    // "Anna Smith" may be someone who is known only as "Smith, A."
    const mayBe =
      takesInitials &&
      wholes.some(has) &&
      wholes.every((whole, n) => has(whole) || has(initials[n]));
    return mayBe && !/,\s*\p{L}\p{Ll}/u.test(index.names[entry]) ? FITS.initials : undefined;
  }
  const byFit = Object.values(FITS).map(() => /** @type {number[]} */ ([]));
  index.texts.forEach((text, entry) => {
    const quality = fit(text, entry);
    if (quality !== undefined) byFit[quality].push(entry);
  });
  return { found: byFit.flat(), best: byFit.findIndex((some) => some.length) };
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
 * An institution's link may hold a spelling that has since been joined to another.
 * @param {Places | null} places
 * @param {string} id
 */
export function placeWithId(places, id) {
  const place = places?.ids.indexOf(id) ?? -1;
  return place >= 0 || !places
    ? place
    : places.spellings.findIndex((cell) => entriesOf(cell).includes(id));
}
