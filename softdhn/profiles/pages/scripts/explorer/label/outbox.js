// The answers that the project does not have yet. The browser keeps each under a key of its own,
// so that two tabs cannot write over each other's.

import { isLive, papers } from "../data.js";
import { shareAnswer, unshareAnswer } from "./other_ports.js";
import { labelling, storedLabels } from "./state.js";

/**
 * @typedef {object} Answer
 * @property {"label" | "take back" | "skip"} action
 * @property {string} id
 * @property {string} title
 * @property {string} topic
 * @property {number} time with `id`, how the project knows an answer that comes twice
 * @property {string} key
 * @property {number} [seen] the page's revision then, which says what the topic's name meant
 * @property {string} [was] the label that it replaced
 * @property {boolean} [isUndone] the project may have the answer, and must hear that it is undone
 * @property {number} [saved] when it was saved in a file
 * @property {string} [refusal] why it does not count
 */

/** By its slot in the browser's storage. @type {Map<string, Answer>} */
const outbox = new Map();
export let browserKeeps = true;

const slotPrefix = () => `softdhn:${labelling.key}:answer:`;

/** An earlier page named the slot by the paper. @param {string} key */
const slotOf = (key) => [...outbox].find(([, held]) => held.key === key)?.[0] ?? slotPrefix() + key;

/** The oldest first. */
export const heldAnswers = () => [...outbox.values()].sort((a, b) => a.time - b.time);

/** @param {string} key */
export const answerWithKey = (key) => outbox.get(slotOf(key));

/** The last skip of a paper that stands, or else its last label. @param {Answer["action"]} action @param {string} id */
export const heldAnswer = (action, id) =>
  [...outbox.values()]
    .filter((held) => held.id === id && (held.action === "skip") === (action === "skip"))
    .sort((a, b) => b.time - a.time)
    .find((held) => !held.isUndone && !held.refusal);

/** @param {() => void} use */
export function withStorage(use) {
  try {
    if (browserKeeps) use();
  } catch {
    browserKeeps = false;
  }
}

export function readOutbox() {
  withStorage(() => {
    const slots = Object.keys(localStorage).filter((slot) => slot.startsWith(slotPrefix()));
    outbox.clear();
    for (const slot of slots) {
      const kept = localStorage.getItem(slot);
      if (kept) outbox.set(slot, JSON.parse(kept));
    }
  });
}

/** @param {Answer} held */
export function hold(held) {
  const slot = slotOf(held.key);
  outbox.set(slot, held);
  withStorage(() => localStorage.setItem(slot, JSON.stringify(held)));
  if (isLive) shareAnswer(held, outbox.size);
}

/** Drops an answer, unless it has been undone since. @param {Answer} held */
export function release(held) {
  readOutbox();
  const slot = slotOf(held.key);
  if (outbox.get(slot)?.isUndone && !held.isUndone) return;
  outbox.delete(slot);
  withStorage(() => localStorage.removeItem(slot));
  if (isLive) unshareAnswer(held, outbox.size);
}

/** What the explorer of the first release left in this browser about these papers, by its slot. */
export function earlierAnswers() {
  /** @type {(Label & {slot: string})[]} */
  const found = [];
  withStorage(() => {
    for (const slot of Object.keys(localStorage).filter((each) =>
      /^softdhn:[0-9a-f]+$/.test(each),
    )) {
      /** @type {string[][]} */
      const kept = JSON.parse(localStorage.getItem(slot) ?? "[]");
      for (const [question, topic] of kept) {
        const [id, given] = JSON.parse(question);
        const title = papers.titles[papers.ids.indexOf(id)];
        const isOpen =
          (storedLabels.get(id)?.topic ?? "") === given &&
          topic !== given &&
          !heldAnswer("label", id);
        if (title !== undefined && isOpen) found.push({ id, title, topic, slot });
      }
    }
  });
  return found;
}
