// Swapping and declining on a paper's page, and the list of what is decided and what has changed.

import {
  address,
  button,
  card,
  heading,
  longList,
  make,
  notice,
  quietText,
} from "../shared/dom.js";
import { capitalise, counted, formatNumber } from "../shared/words.js";
import { changes, paperNumbers, papers, people, personNumbers, round } from "./data.js";
import {
  decide,
  decisionOn,
  decisions,
  downloadDecisions,
  isFull,
  replacementIn,
  reviewersOf,
  storage,
  undo,
} from "./decisions.js";
import { badge, candidateRow, entry, load, paperLink, reviewerLink } from "./rows.js";

/** @type {Noun} */
const DECISIONS = { one: "decision", many: "decisions" };

/** @param {ChairDecision} decision */
const undoButton = (decision) => button("Undo", () => undo(decision), "plain");

/** @param {number} paper @param {number} person */
function swapChoices(paper, person) {
  const taken = reviewersOf(paper).map(([one]) => one);
  const choices = papers[paper].runnersUp
    .filter(([other]) => !taken.includes(other))
    .map(([other, score, , , bid]) => {
      const facts = [
        formatNumber(score, 2),
        bid && `bid ${bid}`,
        isFull(other) ? "full" : load(other),
      ];
      const label = [people[other].name, ...facts.filter(Boolean)].join(" · ");
      const choice = button(label, () => decide(paper, person, other));
      return Object.assign(choice, { disabled: isFull(other) });
    });
  const content = choices.length ? choices : quietText("Nobody else is free of conflict.");
  return make("div", { className: "choices", hidden: true }, content);
}

/**
 * A reviewer of a paper, with what the chair can do about them or has done.
 * @param {number} paper
 * @param {Candidate} candidate
 */
export function assignedRow(paper, candidate) {
  const [person] = candidate;
  const { name } = people[person];
  const decision = decisionOn(paper, person);
  const replacement = decision && replacementIn(paper, decision);
  if (decision && !replacement) {
    const head = [
      make("s", "", reviewerLink(person)),
      badge(decision.replacement ? "swapped" : "declined", "warning"),
    ];
    return entry(head, ["The next run fills this place."], undoButton(decision));
  }
  const row = candidateRow(replacement ?? candidate, 3);
  if (decision) {
    row.append(make("div", "actions", quietText(`In place of ${name}`), undoButton(decision)));
    return row;
  }
  const choices = swapChoices(paper, person);
  const swap = button("Swap", toggle, "plain");
  function toggle() {
    choices.hidden = !choices.hidden;
    swap.ariaExpanded = String(!choices.hidden);
  }
  const decline = button("Mark declined", () => decide(paper, person), "plain");
  Object.assign(swap, { ariaLabel: `Swap ${name}`, ariaExpanded: "false" });
  decline.ariaLabel = `Mark declined: ${name}`;
  row.append(make("div", "actions", swap, decline), choices);
  return row;
}

/** On every view, while there are decisions that no run has taken in. */
export function decisionsBar() {
  if (!decisions.size) return null;
  const kept = storage.isWorking ? "kept in this browser only" : "lost if you close this page";
  return make(
    "div",
    { className: "notice pending", role: "status" },
    make(
      "p",
      "",
      make("a", { href: address("changes") }, counted(decisions.size, DECISIONS)),
      `, ${kept}. Save the file, and run the match again with `,
      make("code", "", "--decisions decisions.csv"),
    ),
    button("Save decisions.csv", downloadDecisions, "primary"),
  );
}

/** A link, if this round still has the paper. @param {string} id @param {string} title */
function paperById(id, title) {
  const paper = paperNumbers.get(id);
  return paper === undefined ? title : paperLink(paper);
}

/** @param {string} id @param {string} name */
function personById(id, name) {
  const person = personNumbers.get(id);
  return person === undefined ? name : reviewerLink(person);
}

/** @param {ChairDecision} decision */
function decisionRow(decision) {
  const { paper, reviewer, replacement } = decision;
  const what = replacement
    ? [" swapped for ", personById(replacement, replacement)]
    : [" declined"];
  const head = [personById(reviewer, reviewer), ...what];
  return entry(head, [paper, paperById(paper, "")], undoButton(decision));
}

/** @param {PairChange} change */
const changeRow = ({ hyperedge, vertex, change, cause, name, title }) =>
  entry(
    [personById(vertex, name)],
    [hyperedge, paperById(hyperedge, title), capitalise(cause)],
    make("div", "", badge(change, change === "dropped" ? "warning" : "")),
  );

export function changesView() {
  const byRound = Map.groupBy(changes, (change) => change.round);
  const earlier = [...byRound.keys()].filter((number) => number < round).reverse();
  const roundCard = (/** @type {number} */ number) => {
    const rows = byRound.get(number) ?? [];
    const byPaper = [...Map.groupBy(rows, (change) => change.hyperedge).values()].flat();
    const list = rows.length ? longList(byPaper, changeRow, 50) : quietText("No pair has changed.");
    return card(`Round ${number}`, list);
  };
  return [
    heading("Changes", "Whom to invite and whom to release. Every other pair stands."),
    decisions.size > 0 &&
      card("Your decisions", longList([...decisions.values()], decisionRow, 50)),
    round > 1
      ? [round, ...earlier].map(roundCard)
      : notice("This is the first round, so every pair is new."),
  ].flat();
}
