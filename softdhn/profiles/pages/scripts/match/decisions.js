// The chair's swaps and declines. The browser keeps them until a run of `match` has taken them in.

import { downloadCsv } from "../shared/dom.js";
import { match, papers, people, takenIn } from "./data.js";

const SLOT_PREFIX = `softdhn-match-${match}-`;
const DECISIONS_FORMAT = 1; // as profiles/matching/decisions.py reads it

/** By key. @type {Map<string, ChairDecision>} */
export const decisions = new Map();
export const storage = { isWorking: true };
/** For each person, their papers once the decisions are made. @type {Task[][]} */
export const assignedTo = [];

/** A browser may refuse its storage to a file. @param {() => void} use */
function withStorage(use) {
  try {
    use();
  } catch {
    storage.isWorking = false;
  }
}

/** Each decision has a slot of its own, so that two tabs do not write over each other's. */
export function readDecisions() {
  withStorage(() => {
    const slots = Object.keys(localStorage).filter((slot) => slot.startsWith(SLOT_PREFIX));
    if (storage.isWorking) decisions.clear();
    for (const slot of slots.sort()) {
      const kept = JSON.parse(localStorage.getItem(slot) ?? "");
      if (takenIn.includes(kept.key)) localStorage.removeItem(slot);
      else decisions.set(kept.key, kept);
    }
  });
  recount();
}

/** @param {number} paper @param {number} person */
export const decisionOn = (paper, person) =>
  [...decisions.values()].find(
    (each) => each.paper === papers[paper].id && each.reviewer === people[person].id,
  );

/** The runner-up whom a decision brings in. @param {number} paper @param {ChairDecision} decision */
export const replacementIn = (paper, { replacement }) =>
  papers[paper].runnersUp.find(([person]) => people[person].id === replacement);

/** Who reviews it once the decisions are made. @param {number} paper */
export const reviewersOf = (paper) =>
  papers[paper].assigned.flatMap((candidate) => {
    const decision = decisionOn(paper, candidate[0]);
    const current = decision ? replacementIn(paper, decision) : candidate;
    return current ? [current] : [];
  });

function recount() {
  people.forEach((_, person) => (assignedTo[person] = []));
  for (const paper of papers.keys())
    for (const candidate of reviewersOf(paper)) assignedTo[candidate[0]].push({ paper, candidate });
  for (const tasks of assignedTo) tasks.sort((a, b) => b.candidate[1] - a.candidate[1]);
}

/** @param {number} person */
export const isFull = (person) => assignedTo[person].length >= people[person].limit;

/**
 * @param {number} paper
 * @param {number} person
 * @param {number} [other] who takes their place; with none, they have declined
 */
export function decide(paper, person, other) {
  const key = `d${Date.now().toString(36)}${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  const replacement = other === undefined ? "" : people[other].id;
  const decision = { key, paper: papers[paper].id, reviewer: people[person].id, replacement };
  decisions.set(key, decision);
  withStorage(() => localStorage.setItem(SLOT_PREFIX + key, JSON.stringify(decision)));
  announce();
}

/** @param {ChairDecision} decision */
export function undo({ key }) {
  decisions.delete(key);
  withStorage(() => localStorage.removeItem(SLOT_PREFIX + key));
  announce();
}

function announce() {
  recount();
  dispatchEvent(new Event("decided"));
}

export function downloadDecisions() {
  const rows = [...decisions.values()].map(({ key, paper, reviewer, replacement }) => {
    const kind = replacement ? "swap" : "decline";
    return [DECISIONS_FORMAT, match, key, paper, reviewer, kind, replacement];
  });
  const header = ["format", "match", "key", "hyperedge", "vertex", "decision", "replacement"];
  downloadCsv("decisions.csv", [header, ...rows]);
}
