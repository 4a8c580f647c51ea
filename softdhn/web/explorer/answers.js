// The topics that the reader has given, kept in the browser until they are saved as a file.

import { downloadCsv } from "../shared/dom.js";
import { fold } from "../shared/words.js";
import { data } from "./data.js";

const STORAGE_KEY = `softdhn:${data.key}`;

/** @type {Map<string, string>} */
const answers = new Map();
export const storage = { works: true };

function load() {
  try {
    const kept = new Map(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]"));
    answers.clear();
    for (const [key, topic] of kept) answers.set(key, topic);
  } catch {
    storage.works = false;
  }
}
load();

/** A doubted paper is a new question, though it was answered before. @param {Question} question */
const keyOf = ({ id, given }) => JSON.stringify([id, given]);

/** @param {Question} question */
export const answerTo = (question) => answers.get(keyOf(question));

/** The dataset's topics, and then the reader's new ones. */
export function topicNames() {
  const given = data.questions.flatMap((question) => answerTo(question) ?? []);
  return [...new Set([...data.topicNames, ...given])];
}

/** The topic that is spelled like `typed`, or else `typed` as a new one. @param {string} typed */
export function spelledAsBefore(typed) {
  const plain = (/** @type {string} */ name) => name.toLowerCase().replace(/\s+/g, " ").trim();
  return topicNames().find((name) => plain(name) === plain(typed)) ?? typed.trim();
}

/** The topics that have `typed` in their name. @param {string} typed */
export const topicsLike = (typed) =>
  topicNames().filter((name) => fold(name).includes(fold(typed)));

/** An empty `topic` takes the answer back. @param {Question} question @param {string} topic */
export function answer(question, topic) {
  if (storage.works) load(); // another tab may have added some
  if (topic) answers.set(keyOf(question), topic);
  else answers.delete(keyOf(question));
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...answers]));
  } catch {
    storage.works = false;
  }
}

export function saveAnswers() {
  const rows = data.questions.flatMap((question) => {
    const topic = answerTo(question);
    return topic ? [[question.id, question.title, topic]] : [];
  });
  downloadCsv(data.answersFile, [["hyperedge", "title", "topic"], ...rows]);
}
