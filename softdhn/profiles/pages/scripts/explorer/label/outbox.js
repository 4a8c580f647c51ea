// The answers that the project does not have yet. The browser keeps each under a key of its own,
// so that two tabs cannot write over each other's.

import { isLive } from "../data.js";
import { callServer } from "../server.js";
import { labelling } from "./state.js";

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

/**
 * By its slot in the browser's storage.
 * @type {Map<string, Answer>}
 */
const outbox = new Map();
/**
 * The outbox in order, and by paper. It is null from a change until it is needed again.
 * @type {{oldestFirst: Answer[], byPaper: Map<string, Answer[]>} | null}
 */
let sortedOutbox = null;
export let hasStorage = true;

const slotPrefix = () => `softdhn:${labelling.key}:answer:`;

/**
 * An answer's slot. An earlier release named it by the paper, and not by the key.
 * @param {string} key
 */
const slotOf = (key) => [...outbox].find(([, held]) => held.key === key)?.[0] ?? slotPrefix() + key;

function sortOutbox() {
  const oldestFirst = [...outbox.values()].sort((a, b) => a.time - b.time);
  return { oldestFirst, byPaper: Map.groupBy(oldestFirst, ({ id }) => id) };
}

/**
 * The oldest first.
 * @returns {readonly Answer[]}
 */
export const heldAnswers = () => (sortedOutbox ??= sortOutbox()).oldestFirst;

/**
 * Those on one paper, the oldest first.
 * @param {string} id
 * @returns {readonly Answer[]}
 */
export const heldAnswersOn = (id) => (sortedOutbox ??= sortOutbox()).byPaper.get(id) ?? [];

/** @param {string} key */
export const answerWithKey = (key) => outbox.get(slotOf(key));

/**
 * A paper's last answer that stands: among its skips for "skip", and otherwise among the rest.
 * @param {Answer["action"]} action
 * @param {string} id
 */
export const heldAnswer = (action, id) =>
  heldAnswersOn(id)
    .filter((held) => (held.action === "skip") === (action === "skip"))
    .findLast((held) => !held.isUndone && !held.refusal);

/** @param {() => void} use */
export function withStorage(use) {
  try {
    if (hasStorage) use();
  } catch {
    hasStorage = false;
  }
}

export function readOutbox() {
  withStorage(() => {
    const slots = Object.keys(localStorage).filter((slot) => slot.startsWith(slotPrefix()));
    outbox.clear();
    sortedOutbox = null;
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
  sortedOutbox = null;
  withStorage(() => localStorage.setItem(slot, JSON.stringify(held)));
  if (isLive) shareAnswer(held, outbox.size);
}

/**
 * Drops an answer, unless it has been undone since.
 * @param {Answer} held
 */
export function release(held) {
  readOutbox();
  const slot = slotOf(held.key);
  if (outbox.get(slot)?.isUndone && !held.isUndone) return;
  outbox.delete(slot);
  sortedOutbox = null;
  withStorage(() => localStorage.removeItem(slot));
  if (isLive) unshareAnswer(held, outbox.size);
}

// A browser keeps each port's storage apart, but not its cookies. So each unsent answer is also a
// cookie, which the page finds if the server comes back on another port. The cookies' path is the
// project's own, so that they go with no other request.

const MOST_SHARED = 100; // browsers keep 150 to 180 cookies for a host, other programs' too
const YEAR = 365 * 24 * 3600; // seconds
const ANSWER = "softdhn-answer-";
const PORT = "softdhn-more-at-";

/**
 * The other ports at which more answers wait than the cookies hold.
 * @type {string[]}
 */
export let portsWithMore = [];

/**
 * A blank value removes it.
 * @param {string} name
 * @param {string} value
 */
function setCookie(name, value) {
  const rules = `path=/api/kept/${labelling.key}; samesite=strict; max-age=${value ? YEAR : 0}`;
  try {
    document.cookie = `${name}=${encodeURIComponent(value)}; ${rules}`;
  } catch {
    // Cookies are off, and then so is the storage, which the page says.
  }
}

/** @param {Answer} held @param {number} count how many answers this port holds */
export function shareAnswer(held, count) {
  const isShared = count <= MOST_SHARED && !held.refusal;
  setCookie(ANSWER + held.key, isShared ? JSON.stringify(held) : "");
  if (count > MOST_SHARED) setCookie(PORT + location.port, "yes");
}

/** @param {Answer} held @param {number} count how many answers this port still holds */
export function unshareAnswer(held, count) {
  setCookie(ANSWER + held.key, "");
  if (!count) setCookie(PORT + location.port, "");
}

/**
 * The unsent answers of every port.
 * @returns {Promise<Answer[]>}
 */
export async function sharedAnswers() {
  /** @type {Record<string, string>} */
  const cookies = await callServer(`kept/${labelling.key}`);
  const named = (/** @type {string} */ prefix) =>
    Object.keys(cookies).filter((name) => name.startsWith(prefix));
  portsWithMore = named(PORT)
    .map((name) => name.slice(PORT.length))
    .filter((port) => port !== location.port);
  return named(ANSWER).map((name) => JSON.parse(decodeURIComponent(cookies[name])));
}
