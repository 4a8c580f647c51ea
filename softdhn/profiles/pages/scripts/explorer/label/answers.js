// The reader's answers, over the project's labels. The live page sends each at once; the static
// page keeps them until a run of `softdhn profile` has used the file that they were saved in.

import { downloadCsv } from "../../shared/dom.js";
import { isLive } from "../data.js";
import { uniqueId } from "../router.js";
import { callServer, Refusal, serverError } from "../server.js";
import {
  answerWithKey,
  heldAnswer,
  heldAnswers,
  heldAnswersOn,
  hold,
  readOutbox,
  release,
  sharedAnswers,
} from "./outbox.js";
import { announceLabels, labelling, setLabelling, storedLabels } from "./state.js";

/** @typedef {import("./outbox.js").Answer} Answer */

/**
 * This tab's answers that can be undone, the oldest first.
 * @type {Answer[]}
 */
let undoable = [];
const PATIENCE = 3000; // milliseconds that an answer may take to be stored, before the page says so
export let isServerSlow = false;

/** The answer that an undo would withdraw. */
export const lastAnswer = () => undoable.findLast(({ key }) => !answerWithKey(key)?.refusal);

/** The answers that the project is yet to hear of. */
export const unsentAnswers = () => heldAnswers().filter(({ refusal }) => !refusal);

/**
 * A paper's label as the reader last left it, or "".
 * @param {string} id
 */
export function labelOf(id) {
  const held = heldAnswer("label", id);
  if (held) return held.topic;
  let label = storedLabels.get(id)?.topic ?? "";
  for (const { action, topic, was } of undoneAnswers(id).reverse())
    if (action !== "skip" && topic === label) label = was ?? label;
  return label;
}

/** @param {string} id */
export const isSkipped = (id) =>
  Boolean(heldAnswer("skip", id)) ||
  (labelling.skipped.includes(id) && !undoneAnswers(id).some(({ action }) => action === "skip"));

/** @param {string} id */
const undoneAnswers = (id) => heldAnswersOn(id).filter((held) => held.isUndone && !held.refusal);

/** For each paper whose label the reader has changed, the last such answer. The oldest first. */
export function heldLabels() {
  /** @type {Map<string, Answer>} */
  const last = new Map();
  for (const held of unsentAnswers().filter(({ action }) => action !== "skip")) {
    last.delete(held.id);
    last.set(held.id, held.isUndone ? { ...held, topic: labelOf(held.id) } : held);
  }
  return [...last.values()];
}

/**
 * Every label, the newest first.
 * @returns {Label[]}
 */
export function allLabels() {
  const held = heldLabels().reverse();
  const changed = new Set(held.map(({ id }) => id));
  return [
    ...held.filter(({ topic }) => topic),
    ...labelling.labels.filter(({ id }) => !changed.has(id)),
  ];
}

/**
 * The browser has the answer when this returns, so the reader never waits for the server.
 * @param {Answer["action"]} action
 * @param {{id: string, title: string}} paper
 * @param {string} [topic]
 */
export function answer(action, { id, title }, topic = "") {
  readOutbox();
  const time = Math.max(Date.now(), (heldAnswers().at(-1)?.time ?? 0) + 1);
  const seen = labelling.revision;
  const given = { action, id, title, topic, time, key: uniqueId(), seen, was: labelOf(id) };
  undoable.push(given);
  submit(given);
  announceLabels();
}

/** Undoes the last of this tab's answers that stand, and returns its paper's id. */
export function undoAnswer() {
  readOutbox();
  const given = lastAnswer();
  if (!given) return undefined;
  forget(given);
  const held = answerWithKey(given.key);
  const isOnlyInThisBrowser = !isLive && held && !held.saved;
  if (isOnlyInThisBrowser) release(given);
  else submit({ ...given, isUndone: true });
  announceLabels();
  return given.id;
}

/** @param {Answer} given */
function forget(given) {
  undoable = undoable.filter(({ key }) => key !== given.key);
}

/** @param {Answer} given */
function submit(given) {
  hold(given);
  if (!isLive || serverError) return;
  const timer = setTimeout(() => setServerSlow(true), PATIENCE);
  sendAnswers().finally(() => {
    clearTimeout(timer);
    setServerSlow(false);
  });
}

/** @param {boolean} isSlow */
function setServerSlow(isSlow) {
  if (isSlow === isServerSlow) return;
  isServerSlow = isSlow;
  announceLabels();
}

/** In their order, and one tab at a time. What cannot be sent now stays for the next try. */
export function sendAnswers() {
  return navigator.locks.request("softdhn:sending", async () => {
    readOutbox();
    for (const held of unsentAnswers()) {
      const { action, id, title, topic, key, time, seen, isUndone } = held;
      try {
        const sent = { action, id, title, topic, key, time, seen, isUndone };
        const stored = await callServer("decisions/answer", sent);
        setLabelling(stored.labelling);
        // The reader's own later answer needs no notice.
        const isOverruled = stored.decision.isIdle && heldAnswer(action, id)?.key === key;
        if (isOverruled) refuse(held, "a later decision on it stands.");
        else release(held);
        dispatchEvent(new Event("decided"));
      } catch (error) {
        if (!(error instanceof Refusal)) return;
        refuse(held, error.message);
      }
      announceLabels();
    }
  });
}

/**
 * An undo that came meanwhile is still to be sent.
 * @param {Answer} held
 * @param {string} refusal
 */
function refuse(held, refusal) {
  forget(held);
  if (answerWithKey(held.key)?.isUndone === held.isUndone) hold({ ...held, refusal });
}

/** Takes over the answers that a page on another port could not send. */
export function fetchSharedAnswers() {
  return navigator.locks.request("softdhn:sending", async () => {
    const shared = await sharedAnswers();
    readOutbox();
    for (const each of shared) {
      const own = answerWithKey(each.key);
      if (!own || (each.isUndone && !own.isUndone)) hold(each);
    }
    announceLabels();
  });
}

/** Drops the answers that the run which made this page has used, or has a later decision for. */
export function releaseUsed() {
  if (!labelling.settled) return;
  const stored = new Set(labelling.settled.stored.map(String));
  const undone = new Set(labelling.settled.undone.map(String));
  const standing = new Map(labelling.settled.standing);
  for (const held of heldAnswers()) {
    const isUsed = (held.isUndone ? undone : stored).has(String([held.id, held.time]));
    // The clock of whoever made the page counts only for what the reader could not have seen.
    const isPageNewer = labelling.revision > (held.seen ?? 0);
    const isOverruled = !held.isUndone && isPageNewer && (standing.get(held.id) ?? 0) > held.time;
    if (isUsed || isOverruled) release(held);
  }
}

/**
 * A label needs no action beside its topic.
 * @param {Answer["action"]} action
 * @param {boolean} [isUndone]
 */
function actionInFile(action, isUndone) {
  if (isUndone) return "undo";
  return action === "label" ? "" : action;
}

/** All that the project does not have yet, from every tab, as a file for `--topics`. */
export function saveAnswers() {
  readOutbox();
  const answers = unsentAnswers();
  const isLastWord = (/** @type {Answer} */ held) =>
    held === (heldAnswer("label", held.id) ?? heldAnswer("skip", held.id));
  const rows = answers
    .filter((held) => held.isUndone || isLastWord(held))
    .map(({ id, title, topic, action, time, seen, isUndone }) => [
      id,
      title,
      isUndone ? "" : topic,
      actionInFile(action, isUndone),
      new Date(time).toISOString(),
      labelling.key,
      seen ?? "",
    ]);
  downloadCsv(labelling.file, [
    ["hyperedge", "title", "topic", "action", "answered", "project", "revision"],
    ...rows,
  ]);
  for (const held of answers) hold({ ...held, saved: held.saved ?? Date.now() });
  announceLabels();
}
