// What the reader must know at once: trouble with the server, and what was just decided.

import { address, button, make } from "../../shared/dom.js";
import { notice } from "../../shared/layout.js";
import { counted } from "../../shared/words.js";
import { isLive, nouns } from "../data.js";
import { trouble } from "../server.js";
import { answer, saveAnswers, unsentAnswers } from "./answers.js";
import { portsWithMore } from "./other_ports.js";
import { browserKeeps, earlierAnswers, heldAnswers, release, withStorage } from "./outbox.js";
import { announceLabels, decide, labelling, lastDecision } from "./state.js";

/** Its pages kept them under a key that cannot be told from another project's, so the reader decides. */
export function earlierAnswersNotice() {
  const found = isLive ? [] : earlierAnswers();
  async function takeOver() {
    for (const each of found) await answer("label", each, each.topic);
    for (const { slot } of found) withStorage(() => localStorage.removeItem(slot));
    location.assign(address("labels"));
  }
  return (
    found.length > 0 &&
    notice(
      `An earlier explorer left ${counted(found.length, ["answer", "answers"])} on these ${nouns.paper[1]} in this browser. `,
      button("Take them over", takeOver, "plain"),
    )
  );
}

/** For the top of every view of the live page. */
export function serverNotices() {
  const count = unsentAnswers().length;
  const where = browserKeeps ? "in this browser" : "in this tab only";
  const waiting = count
    ? ` ${counted(count, ["answer is", "answers are"])} kept ${where}, and will be stored when it is back. `
    : ` You can go on labelling: answers are kept ${where} until then.`;
  /** @param {import("./outbox.js").Answer} held */
  function dismiss(held) {
    release(held);
    announceLabels();
  }
  return [
    lastDecision && !trouble && decisionNotice(lastDecision),
    trouble &&
      notice(trouble, waiting, count > 0 && button("Save them as a file", saveAnswers, "plain")),
    ...portsWithMore.map((port) =>
      notice(
        `This browser keeps more answers for port ${port} than it can hand over. To store them, start “softdhn label” with --port ${port}.`,
      ),
    ),
    ...heldAnswers()
      .filter(({ refusal }) => refusal)
      .map((held) =>
        notice(
          `Not used: “${held.isUndone ? "undo" : held.topic || held.action}” for ${held.title}: ${held.refusal} `,
          button("Dismiss", () => dismiss(held), "plain"),
        ),
      ),
  ];
}

/** @param {Decision} decision */
function decisionNotice({ number, what, canUndo }) {
  const failure = make("span");
  const undo =
    canUndo &&
    !what.startsWith("undid") &&
    button("Undo", () => decide("undo", { number }, failure), "plain");
  return make(
    "p",
    "notice stored",
    `Stored: ${what}. `,
    labelling.live?.isLearning && "The profiles will follow in a moment. ",
    undo,
    failure,
  );
}
