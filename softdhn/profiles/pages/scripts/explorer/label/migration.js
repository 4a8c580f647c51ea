// Answers that the explorer of the first release left in this browser. Its pages kept them under a
// key that cannot be told from another project's, so the reader decides whether to take them over.

import { address, button, notice } from "../../shared/dom.js";
import { counted } from "../../shared/words.js";
import { isLive, nouns, papers } from "../data.js";
import { answer } from "./answers.js";
import { heldAnswer, withStorage } from "./outbox.js";
import { storedLabels } from "./state.js";

const EARLIER_SLOT = /^softdhn:[0-9a-f]+$/;

export function earlierAnswersNotice() {
  const answers = isLive ? [] : earlierAnswers();
  if (!answers.length) return null;
  function takeOver() {
    for (const each of answers) answer("label", each, each.topic);
    for (const { slot } of answers) withStorage(() => localStorage.removeItem(slot));
    location.assign(address("labels"));
  }
  const count = counted(answers.length, { one: "answer", many: "answers" });
  return notice(
    `An earlier explorer left ${count} on these ${nouns.paper.many} in this browser. `,
    button("Take them over", takeOver, "plain"),
  );
}

/** Those on this page's papers that nothing has overtaken, each with its slot in the storage. */
function earlierAnswers() {
  /** @type {(Label & {slot: string})[]} */
  const answers = [];
  withStorage(() => {
    const slots = Object.keys(localStorage).filter((slot) => EARLIER_SLOT.test(slot));
    for (const slot of slots) {
      /** @type {string[][]} */
      const kept = JSON.parse(localStorage.getItem(slot) ?? "[]");
      for (const [question, topic] of kept) {
        const [id, labelThen] = JSON.parse(question);
        const title = papers.titles[papers.ids.indexOf(id)];
        const labelNow = storedLabels.get(id)?.topic ?? "";
        const isOpen = labelNow === labelThen && topic !== labelNow && !heldAnswer("label", id);
        if (title !== undefined && isOpen) answers.push({ id, title, topic, slot });
      }
    }
  });
  return answers;
}
