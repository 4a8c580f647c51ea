// Who is who: the doubtful cases, and in the live page joining and parting people and institutions.

import {
  button,
  card,
  fill,
  heading,
  longList,
  make,
  notice,
  quietText,
  withSeparators,
} from "../../shared/dom.js";
import { data, entriesOf, isLive, nouns, papers, papersOf, people } from "../data.js";
import { decide } from "../label/state.js";
import { paperLink, personLink } from "../parts.js";
import { institutionPicker, personPicker } from "../picker.js";
import { personDetails } from "../rows.js";

/** @param {Doubt} doubt */
function doubtRow(doubt) {
  const failure = make("div", { role: "alert" });
  const who = doubt.people.map((person) =>
    make("p", "", personLink(person), make("small", "", personDetails(person))),
  );
  return make(
    "li",
    "doubt",
    make("h3", "", doubt.question),
    doubt.papers.length > 0 && longList(doubt.papers, doubtedPaperRow, 3),
    who,
    quietText(doubt.evidence),
    isLive && verdictButtons(doubt, failure),
    failure,
  );
}

/** @param {string} id */
const doubtedPaperRow = (id) => make("li", "", paperLink(papers.ids.indexOf(id)));

/**
 * The row stays until the model has followed, and says what was decided.
 * @param {Doubt} doubt
 * @param {HTMLElement} failure
 */
function verdictButtons(doubt, failure) {
  const ids = doubt.people.map((person) => people.ids[person]);
  const isOfTwo = ids.length > 1;
  const details = isOfTwo ? { people: ids } : { person: ids[0], papers: doubt.papers };
  const labels = isOfTwo
    ? { join: "They are one", apart: "They are two" }
    : { confirm: "The same person", part: "A namesake" };
  const buttons = Object.entries(labels).map(([kind, label]) =>
    button(label, async () => {
      if (await decide(kind, details, failure)) fill(row, quietText(`${label}: stored.`));
    }),
  );
  const row = make("div", "buttons", buttons);
  return row;
}

export const doubtsView = () => [
  heading("Who is who", [
    "The cases that the export leaves in doubt, the most consequential first. ",
    isLive
      ? "Your word on them is kept, also through a new export."
      : "They can be settled in the project’s live page, or in its people_to_check.csv.",
  ]),
  make(
    "section",
    "card",
    data.doubts.length ? longList(data.doubts, doubtRow, 20) : quietText("There are none."),
  ),
];

/** @param {number} person */
export function identityCard(person) {
  const doubts = data.doubts.filter((doubt) => doubt.people.includes(person));
  const canCorrect = isLive && papersOf(person).length > 0;
  return (
    (canCorrect || doubts.length > 0) &&
    card(
      "Who is who",
      make("ul", "rows", doubts.map(doubtRow)),
      canCorrect && [joinSection(person), papersOf(person).length > 1 && partSection(person)],
    )
  );
}

/** @param {string} summary @param {...(Node | Node[])} children */
const foldedSection = (summary, ...children) =>
  make("details", "", make("summary", "", summary), make("div", "editor", ...children));

/**
 * Asks before it joins.
 * @param {HTMLElement} container
 * @param {string} question
 * @param {() => Promise<boolean>} join
 */
function confirmJoining(container, question, join) {
  fill(
    container,
    make("p", "", question),
    make(
      "div",
      "buttons",
      button("Join them", async () => (await join()) && fill(container), "primary"),
      button("Cancel", () => fill(container)),
    ),
  );
  container.querySelector("button")?.focus();
}

/**
 * What a join would do with their ORCIDs, if that may give the reader pause.
 * @param {number} person
 * @param {number} other
 */
function orcidRemark(person, other) {
  const orcids = [person, other].map((each) => people.orcids[each]).filter(Boolean);
  if (orcids.length === 1) return `All their ${nouns.paper.many} would get the ORCID ${orcids[0]}.`;
  return orcids[0] === orcids[1] ? "" : `Their ORCIDs differ: ${orcids.join(" and ")}.`;
}

/** @param {number} person */
function joinSection(person) {
  const asking = make("div", "editor");
  const failure = make("div", { role: "alert" });
  /** @param {number} other */
  const choose = (other) =>
    confirmJoining(
      asking,
      `Is ${people.names[other]} (${personDetails(other)}) the same person? ${orcidRemark(person, other)}`,
      () => decide("join", { people: [people.ids[person], people.ids[other]] }, failure),
    );
  return foldedSection(
    `Join with another ${nouns.person.one}`,
    personPicker("The same person as", (other) => other !== person, choose),
    asking,
    failure,
  );
}

/** @param {number} person */
function partSection(person) {
  const own = papersOf(person);
  const failure = make("div", { role: "alert" });
  const boxes = own.map(() => make("input", { type: "checkbox" }));
  const options = own.map((paper, index) =>
    make(
      "label",
      "option",
      boxes[index],
      withSeparators([papers.titles[paper], String(papers.years[paper] || "")]),
    ),
  );
  function part() {
    const chosen = own.filter((_, index) => boxes[index].checked).map((paper) => papers.ids[paper]);
    if (chosen.length && chosen.length < own.length)
      decide("part", { person: people.ids[person], papers: chosen }, failure);
    else fill(failure, notice(`Tick some of the ${nouns.paper.many}, but not all.`));
  }
  return foldedSection(
    `Some ${nouns.paper.many} are a namesake’s`,
    make("div", "options", options),
    make("div", "buttons", button(`Part the ticked ${nouns.paper.many}`, part, "primary")),
    failure,
  );
}

/** @param {number} place */
export function spellingsCard(place) {
  const { ids, names, spellings } = /** @type {Places} */ (data.institutions);
  const others = entriesOf(spellings[place]);
  const asking = make("div", "editor");
  const failure = make("div", { role: "alert" });
  /** @param {string} spelling */
  function row(spelling) {
    const part = button(
      "Not the same",
      () => decide("part-institution", { spelling }, failure),
      "plain",
    );
    return make(
      "li",
      "entry",
      make("div", "", spelling),
      isLive && Object.assign(part, { ariaLabel: `Not the same: ${spelling}` }),
    );
  }
  /** @param {number} other */
  const choose = (other) =>
    confirmJoining(asking, `Count ${names[other]} as ${names[place]}?`, () =>
      decide("join-institutions", { institution: ids[other], into: ids[place] }, failure),
    );
  return (
    (isLive || others.length > 0) &&
    card(
      "Other spellings",
      others.length ? longList(others, row, 6) : quietText("None has been joined to it."),
      isLive &&
        foldedSection(
          "Join another institution to this one",
          institutionPicker("The same institution as", (other) => other !== place, choose),
          asking,
        ),
      failure,
    )
  );
}
