// The page of one institution or country.

import {
  card,
  heading,
  longList,
  onwardLink,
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
  sum,
  topicCounts,
  topics,
} from "../data.js";
import { viewWithSpan } from "../filters.js";
import { notFound, PLACE_NOUNS, placeLink } from "../parts.js";
import { changeCard, fieldShares, knownShares, profileCard } from "../profile.js";
import { activityInWords, papersCard, personRow, placeRow } from "../rows.js";
import { placeWithId } from "../search.js";
import { addressInSpan, isInSpan, isLimited, spanInWords } from "../span.js";
import { spellingsCard } from "./identity.js";

/** @typedef {import("../parts.js").PlaceKind} PlaceKind */
/** @typedef {import("../span.js").Span} Span */

/** @param {PlaceKind} kind @param {URLSearchParams} query */
export function placeView(kind, query) {
  const id = query.get("id") ?? "";
  const noun = PLACE_NOUNS[kind].one;
  const place = placeWithId(data[kind], id);
  if (place < 0) return notFound(noun, id);
  return viewWithSpan(noun, query, (span) => placeParts(kind, place, span));
}

/** @param {PlaceKind} kind @param {number} place @param {Span} span */
function placeParts(kind, place, span) {
  const places = /** @type {Places} */ (data[kind]);
  const name = places.names[place];
  const isCounted = (/** @type {number} */ paper) => isInSpan(span, papers.years[paper]);
  const own = [...places.ofPapers.keys()].filter(
    (paper) => places.ofPapers[paper].includes(place) && isCounted(paper),
  );
  const members = countsByFrequency(
    memberships().person.filter(
      (_, each) =>
        places.ofMemberships[each].includes(place) && isCounted(memberships().paper[each]),
    ),
  );
  // The totals hold for the whole dataset, also where the page has a part of its papers.
  const isWhole = !isLimited(span);
  const count = isWhole ? places.counts[place] : own.length;
  const fractional = isWhole
    ? places.fractional[place]
    : sum(own.map((paper) => 1 / places.ofPapers[paper].length));
  const country = data.countries?.names.indexOf(places.countries[place]) ?? -1;
  const facts = [
    capitalise(spanInWords(span)),
    `${activityInWords(count)} (${formatNumber(fractional, 1)} when shared out)`,
    counted(isWhole ? places.people[place] : members.length, nouns.person),
    country >= 0 && placeLink("countries", country),
  ];
  const institutions = [...(data.institutions?.ids.keys() ?? [])].filter(
    (each) => kind === "countries" && data.institutions?.countries[each] === name,
  );
  const here = [[PLACE_NOUNS[kind].one, places.ids[place]]];
  return [
    heading(name, withSeparators(facts)),
    twoColumns(
      [
        places.shares.length > 0 && count > 0 && topicsOfPlace(places, place, own, span),
        changeCard(name, own, isWhole ? places.changes[place] : undefined),
        papersCard(own, 8),
      ],
      [
        members.length > 0 &&
          card(
            capitalise(nouns.person.many),
            longList(
              members,
              ([person, written]) => personRow(person, `${formatNumber(written)} here`),
              8,
            ),
            topics.length > 0 &&
              onwardLink(addressInSpan("ranking", here), `Rank them by ${nouns.topic.one}`),
          ),
        institutions.length > 0 &&
          card(
            isWhole ? "Institutions" : "Institutions, over all years",
            longList(institutions, (each) => placeRow("institutions", each), 6),
            onwardLink(addressInSpan("institutions", here), "Rank these institutions"),
          ),
        kind === "institutions" && spellingsCard(place),
      ],
    ),
  ];
}

/**
 * @param {Places} places
 * @param {number} place
 * @param {number[]} own its papers in the span
 * @param {Span} span
 */
function topicsOfPlace(places, place, own, span) {
  const isWhole = !isLimited(span);
  const count = isWhole ? places.counts[place] : own.length;
  const known = knownShares(own, count);
  const field = fieldShares(span);
  const labelled = formatNumber(own.filter((paper) => papers.known[paper]).length);
  const basis = `${labelled} of ${activityInWords(count)} with a known ${nouns.topic.one}.`;
  if (isWhole) {
    const [lows, highs] = [places.lows, places.highs].map(
      (table) => table && sharesIn(table, place),
    );
    const shares = sharesIn(places.shares, place);
    return profileCard({ name: places.names[place], shares, lows, highs, known, field }, basis);
  }
  const name = `${places.names[place]}, ${spanInWords(span)}`;
  const shares = topicCounts(own).expected.map((expected) => expected / count);
  const doubt = own.some((paper) => !papers.known[paper]) ? " No range is known for a span." : "";
  return profileCard({ name, shares, known, field }, basis + doubt);
}
