// The topics on offer, and the buttons from which one is chosen. Each topic has a number that it
// keeps in this browser. Other is always 0.

import { make } from "../../shared/dom.js";
import { percent, searchKey } from "../../shared/words.js";
import { nouns, OTHER, WHOLE } from "../data.js";
import { heldLabels, labelOf } from "./answers.js";
import { withStorage } from "./outbox.js";
import { labelling } from "./state.js";

const MOST_SHOWN = { wide: 18, narrow: 10 }; // topics; past that, only the likeliest are
const LIKELIEST = 9;
const LEAST_SHOWN = 0.05; // probability, on a button
// A longer number may well be a name, such as a year or a code.
const NUMBERS = /^\d\d?([\s,+]+\d\d?)*[\s,+]*$/;

/**
 * A topic's number is one more than its index. An entry stays empty when its topic goes.
 * @type {string[]}
 */
let numbered = [];

const numbersSlot = () => `softdhn:${labelling.key}:numbers`;
const keepNumbers = () =>
  withStorage(() => localStorage.setItem(numbersSlot(), JSON.stringify(numbered)));

/** The project's topics and the reader's new ones, by number, with Other last. */
export function offeredTopics() {
  const given = heldLabels().flatMap(({ topic }) => topicsIn(topic));
  const names = new Set([...labelling.topics.map(({ name }) => name), ...given]);
  names.delete(OTHER);
  withStorage(() => (numbered = JSON.parse(localStorage.getItem(numbersSlot()) ?? "[]")));
  const unnumbered = [...names].filter((name) => !numbered.includes(name));
  for (const name of unnumbered) {
    const former = labelling.topics.find((topic) => topic.name === name)?.former ?? [];
    const own = numbered.findIndex(
      (holder) => !names.has(holder) && former.includes(holder.toLowerCase()),
    );
    const free = own >= 0 ? own : numbered.findIndex((holder) => !names.has(holder));
    numbered[free < 0 ? numbered.length : free] = name;
  }
  if (unnumbered.length) keepNumbers();
  const offered = numbered.map((name, index) => ({ name, number: index + 1 }));
  return [...offered.filter(({ name }) => names.has(name)), { name: OTHER, number: 0 }];
}

/**
 * A label may name several topics.
 * @param {string} label
 */
export const topicsIn = (label) =>
  labelling.topics.some(({ name }) => name === label)
    ? [label]
    : label
        .split(";")
        .map((name) => name.trim())
        .filter(Boolean);

/** @param {string} digits */
export const numberedTopic = (digits) =>
  offeredTopics().find(({ number }) => String(number) === digits)?.name;

/**
 * The topic whose name differs from `typed` only in case or spacing, or else that has that number.
 * @param {string} typed
 */
function knownTopic(typed) {
  const plain = (/** @type {string} */ name) => name.toLowerCase().replace(/\s+/g, " ").trim();
  const named = offeredTopics().find(({ name }) => plain(name) === plain(typed));
  return named?.name ?? numberedTopic(typed);
}

/**
 * The names and numbers in typed text. Between numbers, a comma, a space or a plus will do too.
 * @param {string} typed
 */
const typedParts = (typed) =>
  topicsIn(typed.trim()).flatMap((part) =>
    NUMBERS.test(part) && !knownTopic(part) ? (part.match(/\d+/g) ?? []) : [part],
  );

/**
 * A number that no topic has is a slip, and no name for a new one.
 * @param {string} typed
 */
export const unknownNumber = (typed) =>
  typedParts(typed).find((part) => NUMBERS.test(part) && !knownTopic(part));

/**
 * The label that typed text means, or "" if it means none.
 * @param {string} typed
 */
export function typedLabel(typed) {
  if (unknownNumber(typed)) return "";
  const names = typedParts(typed).map((part) => knownTopic(part) ?? part);
  return [...new Set(names)].join("; ");
}

/** @param {string} name */
export const descriptionOf = (name) =>
  name === OTHER
    ? `None of my ${nouns.topic.many}`
    : (labelling.topics.find((topic) => topic.name === name)?.description ?? "");

/**
 * The topics to show for a paper. They stay put while it is shown.
 * @param {Question} question
 */
export function shortlist(question) {
  const offered = offeredTopics().map(({ name }) => name);
  if (offered.length <= MOST_SHOWN[innerWidth > 600 ? "wide" : "narrow"]) return null;
  const wanted = [
    ...topicsIn(labelOf(question.id)),
    ...question.guesses.map(([name]) => name),
    ...offered,
  ];
  return [...new Set(wanted.filter((name) => name !== OTHER))].slice(0, LIKELIEST).concat(OTHER);
}

/**
 * With text `typed`, the first button is what that means, and the others are topics that hold it.
 * @param {Question} question
 * @param {string[] | null} listed
 * @param {string} typed
 * @param {(topic: string) => void} choose
 */
export function choiceButtons(question, listed, typed, choose) {
  const numbers = new Map(offeredTopics().map(({ name, number }) => [name, number]));
  const probabilities = new Map(question.guesses);
  const given = topicsIn(labelOf(question.id));
  let names = listed ?? [...numbers.keys()];
  if (typed) {
    const alike = [...numbers.keys()].filter((name) => searchKey(name).includes(searchKey(typed)));
    names = [...new Set([typedLabel(typed), ...alike])].filter(Boolean).slice(0, LIKELIEST);
  }
  return names.map((name) => {
    const probability = (probabilities.get(name) ?? 0) / WHOLE;
    const isNew = topicsIn(name).some((part) => !numbers.has(part));
    const isGuess = name === question.guesses[0]?.[0];
    let remark = name === OTHER ? "none of mine" : "";
    if (probability >= LEAST_SHOWN) remark = percent(probability);
    if (isNew) remark = `new ${nouns.topic.one}`;
    let key = String(numbers.get(name) ?? "");
    if (typed) key = name === typedLabel(typed) ? "↵" : "";
    const choice = make(
      "button",
      {
        type: "button",
        value: name,
        className: isGuess ? "guess" : "",
        title: descriptionOf(name) || name,
        ariaPressed: String(given.includes(name)),
      },
      key && make("kbd", "", key),
      make("span", "", name),
      make("small", "", isGuess && make("span", "unseen", "best guess, "), remark),
    );
    choice.onclick = () => choose(name);
    return choice;
  });
}
