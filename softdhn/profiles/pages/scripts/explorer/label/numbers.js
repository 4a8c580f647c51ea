// The topics on offer, each with a number that it keeps in this browser. Other is always 0.

import { nouns, OTHER } from "../data.js";
import { heldLabels } from "./answers.js";
import { withStorage } from "./outbox.js";
import { labelling } from "./state.js";

/** A topic's number is one more than its place. A place stays empty when its topic goes. @type {string[]} */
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
  const offered = numbered.map((name, place) => ({ name, number: place + 1 }));
  return [...offered.filter(({ name }) => names.has(name)), { name: OTHER, number: 0 }];
}

/** A label may name several topics. @param {string} label */
export const topicsIn = (label) =>
  labelling.topics.some(({ name }) => name === label)
    ? [label]
    : label
        .split(";")
        .map((name) => name.trim())
        .filter(Boolean);

/** The topic that differs from `typed` only in case or spacing, or else `typed`. @param {string} typed */
export function spelledAsBefore(typed) {
  const plain = (/** @type {string} */ name) => name.toLowerCase().replace(/\s+/g, " ").trim();
  const offered = offeredTopics();
  const spelled = topicsIn(typed.trim()).map(
    (part) => offered.find(({ name }) => plain(name) === plain(part))?.name ?? part,
  );
  return spelled.join("; ");
}

/** @param {string} name */
export const descriptionOf = (name) =>
  name === OTHER
    ? `None of my ${nouns.topic[1]}`
    : (labelling.topics.find((topic) => topic.name === name)?.description ?? "");
