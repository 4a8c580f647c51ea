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
 * The last answer in this tab, until it is undone.
 * @type {Answer | null}
 */
export let lastAnswer = null;
const LONGEST_WAIT = 3000; // milliseconds; after that the browser keeps the answer, and goes on

/** The answers that the project is yet to hear of. */
export const unsentAnswers = () => heldAnswers().filter(({ refusal }) => !refusal);

/**
 * A paper's label as the reader last left it, or "".
 * @param {string} id
 */
export function labelOf(id) {
  const held = heldAnswer("label", id);
  if (held) return held.topic;
  const stored = storedLabels.get(id)?.topic ?? "";
  const undone = undoneAnswers(id).find(
    ({ action, topic }) => action !== "skip" && topic === stored,
  );
  return undone?.was ?? stored;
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
 * Resolves once the answer is on disk, or in the browser if there is no server to take it.
 * False if the server refused it.
 * @param {Answer["action"]} action
 * @param {{id: string, title: string}} paper
 * @param {string} [topic]
 */
export async function answer(action, { id, title }, topic = "") {
  readOutbox();
  const time = Math.max(Date.now(), (heldAnswers().at(-1)?.time ?? 0) + 1);
  const seen = labelling.revision;
  const given = { action, id, title, topic, time, key: uniqueId(), seen, was: labelOf(id) };
  await submit(given);
  const isRefused = Boolean(answerWithKey(given.key)?.refusal);
  if (!isRefused) lastAnswer = given;
  announceLabels();
  return !isRefused;
}

/** Undoes this tab's last answer and no other, and returns its paper's id. */
export async function undoAnswer() {
  const given = lastAnswer;
  if (!given) return undefined;
  lastAnswer = null;
  readOutbox();
  const held = answerWithKey(given.key);
  const isOnlyInThisBrowser = !isLive && held && !held.saved;
  if (isOnlyInThisBrowser) release(given);
  else await submit({ ...given, isUndone: true });
  announceLabels();
  return given.id;
}

/** @param {Answer} given */
async function submit(given) {
  hold(given);
  if (isLive && !serverError)
    await Promise.race([sendAnswers(), new Promise((done) => setTimeout(done, LONGEST_WAIT))]);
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
