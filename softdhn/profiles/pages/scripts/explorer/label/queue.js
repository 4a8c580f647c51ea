// Which paper comes next, and which came before.

import { isLive, papers, people, topics } from "../data.js";
import { callServer } from "../server.js";
import { allLabels, isSkipped, labelOf } from "./answers.js";
import { labelling } from "./state.js";

const REMEMBERED = 100; // earlier labels that Back reaches

/**
 * The ids of the papers that this tab has shown, in their order.
 * @type {string[]}
 */
const shownPapers = [];
/** @type {Map<string, Question>} */
const seenQuestions = new Map();

/** The suggestions that have no answer yet. */
export const openQuestions = () =>
  labelling.questions.filter(({ id, isDoubted }) => !isDoubted && !labelOf(id) && !isSkipped(id));

/**
 * The next paper to label, after `id`: the first one on the trail without an answer, or a new one.
 * @param {string} [id]
 */
export function nextPaper(id) {
  const ahead = shownPapers.slice(id ? shownPapers.indexOf(id) + 1 : shownPapers.length);
  const waiting = ahead.find((each) => !labelOf(each) && !isSkipped(each));
  return waiting ?? openQuestions().find((question) => question.id !== id)?.id;
}

/**
 * The paper before `id`, or with none the last one.
 * @param {string} [id]
 */
export const paperBefore = (id) =>
  shownPapers[(id ? shownPapers.indexOf(id) : shownPapers.length) - 1];

/** @param {string} id */
export const paperAfter = (id) => shownPapers[shownPapers.indexOf(id) + 1] ?? nextPaper(id);

/** @param {string} [id] */
export function rememberShown(id) {
  if (!shownPapers.length)
    shownPapers.push(
      ...allLabels()
        .slice(0, REMEMBERED)
        .map((label) => label.id)
        .reverse(),
    );
  if (id && !shownPapers.includes(id)) shownPapers.push(id);
}

/**
 * All that the page has on a paper, with the model's latest guesses.
 * @param {string} id
 * @returns {Question | undefined}
 */
export function questionOn(id) {
  const suggested = labelling.questions.find((question) => question.id === id);
  if (suggested) seenQuestions.set(id, suggested);
  if (seenQuestions.has(id)) return seenQuestions.get(id);
  const paper = papers.ids.indexOf(id);
  const title = papers.titles[paper] ?? allLabels().find((label) => label.id === id)?.title;
  if (title === undefined) return undefined;
  const guesses = paper < 0 || papers.known[paper] ? [] : papers.topics[paper];
  return {
    id,
    title,
    about: (papers.people[paper] ?? [])
      .slice(0, 6)
      .map((person) => people.names[person])
      .join("; "),
    text: "",
    guesses: guesses.map(([topic, share]) => [topics[topic].name, share]),
    given: papers.known[paper]
      ? papers.topics[paper].map(([topic]) => topics[topic].name).join("; ")
      : "",
    isDoubted: false,
  };
}

/**
 * Has the server fill in a paper's abstract and guesses. True if there is news.
 * @param {string} id
 */
export async function fetchQuestion(id) {
  if (!isLive || labelling.questions.some((question) => question.id === id)) return false;
  const question = await callServer("question", { id }).catch(() => null);
  if (question) seenQuestions.set(id, question);
  return Boolean(question);
}
