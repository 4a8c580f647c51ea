// The answers that the project does not have yet. The browser keeps each under a key of its own,
// so that two tabs cannot write over each other's.

import { papers } from "../data.js";
import { labelling, storedLabels } from "./state.js";

/**
 * @typedef {object} Answer
 * @property {"label" | "take back" | "skip"} action
 * @property {string} id
 * @property {string} title
 * @property {string} topic
 * @property {number} time
 * @property {string} key by which the project knows an answer that is sent twice
 * @property {number} [saved] when it was saved in a file
 * @property {boolean} [followsSaved] an earlier answer on this paper was, so this one must be too
 * @property {string} [refusal] why the server would not store it
 */

/** @type {Map<string, Answer>} */
const outbox = new Map();
export let browserKeeps = true;

const slotPrefix = () => `softdhn:${labelling.key}:answer:`;

/** @param {string} action @param {string} id */
const slotOf = (action, id) => `${slotPrefix()}${action === "skip" ? "skip" : "topic"}:${id}`;

/** The oldest first. */
export const heldAnswers = () => [...outbox.values()].sort((a, b) => a.time - b.time);

/** @param {Answer["action"]} action @param {string} id */
export const heldAnswer = (action, id) => outbox.get(slotOf(action, id));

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
  const slot = slotOf(held.action, held.id);
  outbox.set(slot, held);
  withStorage(() => localStorage.setItem(slot, JSON.stringify(held)));
}

/** Drops an answer, unless a newer one has taken its place. @param {Answer} held */
export function release(held) {
  const slot = slotOf(held.action, held.id);
  readOutbox();
  if (outbox.get(slot)?.key !== held.key) return;
  outbox.delete(slot);
  withStorage(() => localStorage.removeItem(slot));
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
