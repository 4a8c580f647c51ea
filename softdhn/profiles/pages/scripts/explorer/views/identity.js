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
import { personLink } from "../parts.js";
import { institutionPicker, personPicker } from "../picker.js";
import { personDetails } from "../rows.js";

/** @param {Doubt} doubt */
function doubtRow({ people: some, question, evidence }) {
  const failure = make("div", { role: "alert" });
  const who = some.map((person) =>
    make("p", "", personLink(person), make("small", "", personDetails(person))),
  );
  const ids = some.map((person) => people.ids[person]);
  const actions = isLive && some.length > 1 && make("div", "buttons");
  /**
   * The row stays until the model has followed.
   * @param {string} kind
   * @param {string} label
   */
  const choice = (kind, label) =>
    button(label, async () => {
      if (actions && (await decide(kind, { people: ids }, failure)))
        fill(actions, quietText(`${label}: stored.`));
    });
  if (actions) fill(actions, choice("join", "They are one"), choice("apart", "They are two"));
  return make("li", "doubt", make("h3", "", question), who, quietText(evidence), actions, failure);
}

export const doubtsView = () => [
  heading("Who is who", [
    "The cases that the export leaves in doubt, the most consequential first. ",
    isLive
      ? "Your word on them is kept, also through a new export."
      : "Settle them with softdhn label, or with --people.",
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

/** @param {number} person */
function joinSection(person) {
  const asking = make("div", "editor");
  const failure = make("div", { role: "alert" });
  /** @param {number} other */
  const choose = (other) =>
    confirmJoining(
      asking,
      `Is ${people.names[other]} (${personDetails(other)}) the same person?`,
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
