// The reader's answers, over the project's labels. The live page sends each at once; the static
// page keeps them until a run of `softdhn profile` has used the file that they were saved in.

import { downloadCsv } from "../../shared/dom.js";
import { isLive } from "../data.js";
import { uniqueId } from "../router.js";
import { ask, Refusal, trouble } from "../server.js";
import { heldAnswer, heldAnswers, hold, readOutbox, release } from "./outbox.js";
import { announceLabels, labelling, setLabelling, storedLabels } from "./state.js";

/** @typedef {import("./outbox.js").Answer} Answer */

/** What the last answer in this tab was, and what it replaced. @type {{given: Answer, was: string} | null} */
export let lastAnswer = null;
const LONGEST_WAIT = 3000; // milliseconds; after that the browser keeps the answer, and goes on

/** A paper's label as the reader last left it, or "". @param {string} id */
export function labelOf(id) {
  const held = heldAnswer("label", id);
  return held && !held.refusal ? held.topic : (storedLabels.get(id)?.topic ?? "");
}

/** @param {string} id */
export const isSkipped = (id) => Boolean(heldAnswer("skip", id)) || labelling.skipped.includes(id);

/** The answers that change a label. */
export const heldLabels = () =>
  heldAnswers().filter((held) => held.action !== "skip" && !held.refusal);

/** Every label, the newest first. @returns {Label[]} */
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
 * @param {Answer["action"]} action @param {{id: string, title: string}} paper @param {string} [topic]
 */
export async function answer(action, { id, title }, topic = "") {
  readOutbox();
  const [was, before] = [labelOf(id), heldAnswer(action, id)];
  const followsSaved = Boolean(before?.saved || before?.followsSaved);
  const time = Math.max(Date.now(), (heldAnswers().at(-1)?.time ?? 0) + 1);
  const given = { action, id, title, topic, time, key: uniqueId(), followsSaved };
  hold(given);
  if (!isLive) releaseUsed();
  else if (!trouble)
    await Promise.race([sendAnswers(), new Promise((done) => setTimeout(done, LONGEST_WAIT))]);
  const isRefused = Boolean(heldAnswer(action, id)?.refusal);
  if (!isRefused) lastAnswer = { given, was };
  announceLabels();
  return !isRefused;
}

/** Puts back what the last answer replaced, and returns its paper's id. */
export async function undoAnswer() {
  if (!lastAnswer || lastAnswer.given.action === "skip") return undefined;
  const { given, was } = lastAnswer;
  await answer(was ? "label" : "take back", given, was);
  lastAnswer = null;
  announceLabels();
  return given.id;
}

/** In their order, and one tab at a time. What cannot be sent now stays for the next try. */
export function sendAnswers() {
  return navigator.locks.request("softdhn:sending", async () => {
    readOutbox();
    for (const held of heldAnswers().filter(({ refusal }) => !refusal)) {
      const { action, id, title, topic, key } = held;
      try {
        const stored = await ask("decisions/answer", { action, id, title, topic, key });
        setLabelling(stored.labelling);
        release(held);
        announceLabels();
        dispatchEvent(new Event("decided"));
      } catch (error) {
        if (!(error instanceof Refusal)) return;
        if (heldAnswer(action, id)?.key === key) hold({ ...held, refusal: error.message });
        announceLabels();
      }
    }
  });
}

/** Drops the answers that the run which made this page has used, and those that change nothing. */
export function releaseUsed() {
  const decided = new Map(labelling.decided);
  for (const held of heldAnswers()) {
    const stored = storedLabels.get(held.id)?.topic ?? "";
    const isUsed = held.saved && (decided.get(held.id) ?? 0) >= held.time;
    const isIdle =
      held.action === "skip"
        ? stored || labelling.skipped.includes(held.id)
        : held.topic === stored && !held.followsSaved;
    if (isUsed || isIdle) release(held);
  }
}

/** All that the project does not have yet, from every tab, as a file for `--topics`. */
export function saveAnswers() {
  readOutbox();
  const kept = heldAnswers().filter(
    (held) => held.action !== "skip" || !heldAnswer("label", held.id),
  );
  const rows = kept.map(({ id, title, topic, action, time }) => [
    id,
    title,
    topic,
    action === "label" ? "" : action,
    new Date(time).toISOString(),
    labelling.key,
  ]);
  downloadCsv(labelling.file, [
    ["hyperedge", "title", "topic", "action", "answered", "project"],
    ...rows,
  ]);
  for (const held of kept) hold({ ...held, saved: held.saved ?? Date.now() });
  announceLabels();
}
