// What the labelling views share: their tabs, the last answer, the progress, and notices of trouble.

import { colourOf, fittedChart, lineChart } from "../../shared/charts.js";
import {
  address,
  button,
  card,
  currentView,
  fill,
  make,
  notice,
  onwardLink,
  quietText,
  tabLinks,
} from "../../shared/dom.js";
import { saveButtons } from "../../shared/saving.js";
import { capitalise, counted, formatNumber, percent } from "../../shared/words.js";
import { data, isLive, nouns } from "../data.js";
import { untilViewEnds } from "../router.js";
import { callServer, serverError } from "../server.js";
import {
  allLabels,
  heldLabels,
  isServerSlow,
  labelOf,
  lastAnswer,
  saveAnswers,
  unsentAnswers,
} from "./answers.js";
import { answerWithKey, hasStorage, heldAnswers, portsWithMore, release } from "./outbox.js";
import { openQuestions } from "./queue.js";
import { announceLabels, decide, labelling, lastDecision } from "./state.js";
import { offeredTopics } from "./topics.js";

const CURVE_HEIGHT = 110;
/**
 * Made once, so that what it says outlasts a redrawing.
 * @type {HTMLElement | undefined}
 */
let filesControl;

/** @param {string} current */
export function labelHeading(current) {
  const tabs = [
    ["label", "Next"],
    ["labels", "All labels"],
    ...(isLive
      ? [
          ["names", capitalise(nouns.topic.many)],
          ["history", "History"],
        ]
      : []),
  ];
  return make(
    "div",
    "label-heading",
    make("h1", { tabIndex: -1 }, `Label ${nouns.paper.many}`),
    tabLinks(
      tabs.map(([view, label]) => [address(view), label]),
      address(current),
    ),
  );
}

/**
 * The last answer, with Undo. It follows the answers while its view is shown.
 * @param {() => void} undo
 */
export function answerStatus(undo) {
  const said = make("span", { role: "status" });
  const undoButton = button("Undo", undo, "plain");
  function draw() {
    const given = lastAnswer();
    undoButton.hidden = !given;
    if (!given) return fill(said, "Answer Other if none fits. Skip only if you cannot tell.");
    const was = given.was;
    const kept = isLive && !answerWithKey(given.key) ? "Stored" : "Kept";
    const replaced = was && was !== given.topic ? ` in place of “${was}”` : "";
    const what = {
      label: `${kept} “${given.topic}”${replaced} for`,
      "take back": `Took “${was}” back from`,
      skip: "Skipped",
    }[given.action];
    if (said.textContent !== `${what} ${given.title}`)
      fill(said, make("b", "", what), ` ${given.title}`);
  }
  addEventListener("labels", draw, untilViewEnds());
  draw();
  return make("p", "last-answer", said, undoButton);
}

export function progressCard() {
  const { trust, live } = labelling;
  const left = !isLive && `, ${formatNumber(openQuestions().length)} to go`;
  return card(
    "Progress",
    make(
      "p",
      "verdict count",
      counted(allLabels().length, { one: "label", many: "labels" }),
      left,
      live?.isLearning && make("small", "", " · learning…"),
    ),
    live?.fault && notice(`The model could not follow: ${live.fault} Your labels are stored.`),
    isLive ? make("p", "", trust.headline) : savingAdvice(),
    isLive &&
      quietText(trust.accuracyRange ? trust.details[0].split(/(?<=\.) /)[0] : trust.details[0]),
    isLive &&
      offeredTopics().length === 1 &&
      currentView().view !== "names" &&
      onwardLink(address("names"), `Name your ${nouns.topic.many} first`),
    skippedSampleLink(),
    learningCurve(),
    isLive && (filesControl ??= filesButton()),
  );
}

/** The queue never shows a skipped paper again, but the accuracy waits for these. */
function skippedSampleLink() {
  const open = labelling.unanswered.filter((id) => !labelOf(id));
  const papers = counted(open.length, {
    one: `random ${nouns.paper.one}`,
    many: `random ${nouns.paper.many}`,
  });
  return (
    open.length > 0 &&
    onwardLink(address("label", [["id", open[0]]]), `Answer the ${papers} that you skipped`)
  );
}

/** How the static page's answers reach the project. */
function savingAdvice() {
  const held = heldLabels();
  const unsaved = held.filter(({ saved }) => !saved).length;
  const savedStatus = unsaved
    ? `${formatNumber(unsaved)} not saved yet.${hasStorage ? " This browser keeps them until then." : ""}`
    : held.length > 0 && `${formatNumber(held.length)} saved, and not yet used by a run.`;
  return [
    savedStatus && make("p", unsaved ? "unsaved" : "", savedStatus),
    !hasStorage &&
      notice("This browser cannot keep your labels. Save them before you leave the page."),
    Object.assign(button(`Save ${labelling.file}`, saveAnswers, "primary"), {
      disabled: !heldAnswers().length,
    }),
    quietText(
      "Put that file in the project’s folder and run the same command again, or send it to whoever made this page. With ",
      make("code", "", "softdhn label"),
      ", each answer counts at once.",
    ),
  ];
}

function learningCurve() {
  const { points, verdict } = labelling.live?.curve ?? { points: [], verdict: "" };
  if (points.length < 2) return [];
  const title = "Estimated accuracy by number of labels";
  const [steps, values, lows, highs] = /** @type {const} */ ([
    "labels",
    "accuracy",
    "low",
    "high",
  ]).map((key) => points.map((point) => point[key]));
  const chart = {
    label: title,
    steps,
    lines: [{ name: "Accuracy", colour: colourOf("tint-0"), values, lows, highs }],
    format: percent,
    top: 1,
  };
  const draw = (/** @type {number} */ width, height = 320) => lineChart(chart, width, height);
  const table = () => [
    ["labels", "accuracy", "low", "high"],
    ...steps.map((labels, index) => [labels, values[index], lows[index], highs[index]]),
  ];
  return [
    fittedChart(draw, CURVE_HEIGHT),
    quietText(`${title}. ${verdict}`),
    saveButtons({ title, notes: [data.title], draw, table }),
  ];
}

/** The project's files follow when the server stops, or when they are asked to. */
function filesButton() {
  const said = make("small", { role: "status" });
  async function write() {
    fill(said, "Writing…");
    fill(
      said,
      await callServer("files", {}).then(
        ({ message }) => message,
        (error) => error.message,
      ),
    );
  }
  return make("p", "files", button("Update the tables and explorer.html", write, "plain"), said);
}

/**
 * For the top of every view of the live page.
 * @param {boolean} hasFigures the view shows the model's figures, which may lag behind the log
 */
export function serverNotices(hasFigures) {
  const lag = serverError ? "" : lagInWords(hasFigures);
  const trouble = serverError || (isServerSlow && "The server is slow to answer.");
  const count = unsentAnswers().length;
  const where = hasStorage ? "in this browser" : "in this tab only";
  const waiting = count
    ? ` ${counted(count, { one: "answer is", many: "answers are" })} kept ${where}, and will be stored when it is back. `
    : ` You can go on labelling: answers are kept ${where} until then.`;
  /** @param {import("./outbox.js").Answer} held */
  function dismiss(held) {
    release(held);
    announceLabels();
  }
  return [
    lastDecision && !serverError && decisionNotice(lastDecision, lag),
    !lastDecision && hasFigures && lag && notice(lag),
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

/**
 * Blank once the profiles have followed every decision.
 * @param {boolean} hasFigures
 */
function lagInWords(hasFigures) {
  const { live } = labelling;
  if (live?.fault) return `The profiles could not follow: ${live.fault} `;
  const isBehind = live?.isLearning || (hasFigures && live?.learned !== data.revision);
  return isBehind ? "The profiles will follow in a moment. " : "";
}

/** @param {Decision} decision @param {string} lag */
function decisionNotice({ number, what, canUndo }, lag) {
  const failure = make("span");
  const undo =
    canUndo &&
    !what.startsWith("undid") &&
    button("Undo", () => decide("undo", { number }, failure), "plain");
  return make("p", "notice stored", `Stored: ${what}. `, lag, undo, failure);
}
