// Labelling one paper after another, by keyboard or by touch.

import {
  address,
  button,
  fill,
  form,
  make,
  notice,
  onwardLink,
  quietText,
  textBox,
} from "../../shared/dom.js";
import { capitalise } from "../../shared/words.js";
import { isLive, nouns } from "../data.js";
import { doiLink } from "../parts.js";
import { goBack, replaceAddress, untilViewEnds } from "../router.js";
import { answer, isSkipped, labelOf, lastAnswer, undoAnswer } from "./answers.js";
import { keysCard, listenToKeys } from "./keyboard.js";
import { earlierAnswersNotice } from "./migration.js";
import { heldAnswer } from "./outbox.js";
import {
  fetchQuestion,
  nextPaper,
  paperAfter,
  paperBefore,
  questionOn,
  rememberShown,
} from "./queue.js";
import { labelling, storedLabels } from "./state.js";
import { answerStatus, labelHeading, progressCard } from "./status.js";
import { choiceButtons, shortlist, typedLabel, unknownNumber } from "./topics.js";

/** @param {URLSearchParams} query */
export function labelView(query) {
  // Opened from a list or from a paper's page, it goes back there after one answer.
  const isOneOff = query.has("once");
  /** @type {Question | undefined} */
  let question;
  /** @type {string[] | null} */
  let listed = null;
  const { signal: viewEnd } = untilViewEnds();
  const about = make("div", { className: "about", tabIndex: 0, ariaLive: "polite" });
  const choices = make("div", "choices");
  const status = answerStatus(undo);
  const aside = make("div", "stack");
  const box = textBox(
    innerWidth > 600 ? `Type a ${nouns.topic.one}, old or new` : `${capitalise(nouns.topic.one)}…`,
    {
      maxLength: 200,
      enterKeyHint: "done",
    },
  );
  const steps = {
    back() {
      const previous = paperBefore(question?.id);
      if (previous) showPaper(previous);
    },
    clear() {
      if (question && labelOf(question.id)) give("take back");
    },
    forward() {
      if (!question) return;
      if (labelOf(question.id)) showPaper(paperAfter(question.id));
      else give("skip");
    },
    undo,
    cancel,
  };
  const back = button("← Back", steps.back, "repeatable");
  const clear = button("Clear", steps.clear);
  const forward = button("", steps.forward);
  const typing = form("typing", () => choose(typedLabel(box.value)), box);
  const panel = make(
    "section",
    { className: "card question", tabIndex: -1 },
    about,
    choices,
    make("div", "steps", typing, back, clear, forward),
    status,
  );

  /**
   * With no `id`, it says that all is done.
   * @param {string | undefined} id
   */
  function showPaper(id) {
    rememberShown(id);
    question = id === undefined ? undefined : questionOn(id);
    listed = question ? shortlist(question) : null;
    if (!isOneOff)
      replaceAddress(
        address("label", question && labelOf(question.id) ? [["id", question.id]] : []),
      );
    drawPaper();
    if (!box.value) panel.focus({ preventScroll: true });
    if (id) fetchQuestion(id).then((hasNews) => hasNews && question?.id === id && drawPaper());
  }
  function drawPaper() {
    question &&= questionOn(question.id);
    fill(about, question ? describe(question) : allDone(showPaper));
    about.scrollTop = 0;
    drawChoices();
  }
  function drawChoices() {
    const focused =
      choices.contains(document.activeElement) &&
      /** @type {HTMLButtonElement} */ (document.activeElement).value;
    const buttons = question ? choiceButtons(question, listed, box.value.trim(), choose) : [];
    const slip = unknownNumber(box.value);
    fill(choices, slip && quietText(`No ${nouns.topic.one} has the number ${slip}.`), buttons);
    if (focused) buttons.find((choice) => choice.value === focused)?.focus();
    choices.classList.toggle("few", buttons.length <= 4 || Boolean(box.value));
    const isLabelled = Boolean(question && labelOf(question.id));
    forward.textContent = isLabelled ? "Next →" : "Skip →";
    back.disabled = !paperBefore(question?.id);
    clear.disabled = !isLabelled;
    forward.disabled = !question;
    box.disabled = !question;
  }
  function cancel() {
    box.value = "";
    panel.focus({ preventScroll: true });
    drawChoices();
  }
  /** @param {string} topic */
  function choose(topic) {
    if (topic) give("label", topic);
  }
  /** @param {"label" | "take back" | "skip"} action @param {string} [topic] */
  function give(action, topic) {
    if (!question) return;
    const { id } = question;
    box.value = "";
    answer(action, question, topic);
    if (viewEnd.aborted) return; // a number that was waiting is taken as the reader leaves
    if (isOneOff) goBack(address("labels"));
    else showPaper(action === "take back" ? id : nextPaper(id));
  }
  function undo() {
    const id = undoAnswer();
    if (id) showPaper(id);
  }
  /** The paper stays while the model and other tabs move on. */
  function follow() {
    fill(aside, progressCard(), keysCard());
    if (!question) return nextPaper() ? showPaper(nextPaper()) : drawPaper();
    question = questionOn(question.id) ?? question;
    about.querySelector(".standing")?.replaceWith(labelNotice(question));
    // Buttons that are replaced under a finger or a mouse lose its click.
    if (!choices.querySelector(":active, .pending")) drawChoices();
  }

  box.oninput = drawChoices;
  listenToKeys({ box, choices, isReady: () => Boolean(question), choose, steps });
  addEventListener("labels", follow, untilViewEnds());
  const asked = query.get("id");
  const isMissing = asked !== null && !questionOn(asked);
  showPaper(asked === null || isMissing ? nextPaper() : asked);
  fill(aside, progressCard(), keysCard());
  return [
    labelHeading("label"),
    earlierAnswersNotice(),
    isMissing && notice(`This page has no ${nouns.paper.one} with the id “${asked}”.`),
    make("div", "split labelling", panel, aside),
  ];
}

/** @param {Question} question */
const describe = (question) => [
  labelNotice(question),
  make("h2", "", question.title),
  quietText(question.about),
  question.text ? make("p", "abstract", question.text) : publisherLink(question.id),
];

/**
 * The static page holds no abstracts.
 * @param {string} id
 */
function publisherLink(id) {
  const link = doiLink(id);
  return link && make("p", "", "Read it at ", link);
}

/**
 * What the paper is labelled as, also if another tab has just done that.
 * @param {Question} question
 */
function labelNotice({ id, given, isDoubted }) {
  const label = labelOf(id);
  const isFromExport =
    !label && given && !storedLabels.has(id) && !heldAnswer("label", id) && lastAnswer()?.id !== id;
  const doubt = isDoubted && (label || given) === given ? ", which the model doubts" : "";
  const said = label
    ? `Labelled “${label}”${doubt}.`
    : isFromExport && `The export says “${given}”${doubt}.`;
  return make("p", { className: "standing notice", hidden: !said }, said);
}

/** @param {(id: string) => void} showPaper */
function allDone(showPaper) {
  const skipped = labelling.questions.find(({ id }) => isSkipped(id) && !labelOf(id));
  const isWaiting = labelling.live?.isLearning && labelling.questions.length > 0;
  const next = isLive
    ? `No other ${nouns.paper.one} is suggested.`
    : `Those were all the suggestions. Save your labels, and run softdhn profile for more.`;
  return [
    make("h2", "", isWaiting ? `Choosing more ${nouns.paper.many}…` : "Done"),
    !isWaiting && quietText(next),
    skipped && button("Go to one that was skipped", () => showPaper(skipped.id)),
    onwardLink(address("labels"), `Find any ${nouns.paper.one} to label or correct`),
  ];
}
