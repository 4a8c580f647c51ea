// What every labelling view shows: its tabs, the last answer, the progress and any trouble.

import { colourOf, fittedChart, lineChart } from "../../shared/charts.js";
import { address, button, fill, make } from "../../shared/dom.js";
import { card, notice, onward, quiet, tabLinks } from "../../shared/layout.js";
import { saveButtons } from "../../shared/saving.js";
import { capital, counted, figure, percent } from "../../shared/words.js";
import { data, isLive, nouns } from "../data.js";
import { currentView, untilLeft } from "../router.js";
import { ask } from "../server.js";
import { allLabels, heldLabels, labelOf, lastAnswer, saveAnswers } from "./answers.js";
import { offeredTopics } from "./numbers.js";
import { answerWithKey, browserKeeps, heldAnswers } from "./outbox.js";
import { openQuestions } from "./queue.js";
import { labelling } from "./state.js";

const CURVE_HEIGHT = 110;
/** Made once, so that what it says outlasts a redrawing. @type {HTMLElement | undefined} */
let updating;

/** @param {string} current */
export function labelHeading(current) {
  const tabs = [
    ["label", "Next"],
    ["labels", "All labels"],
    ...(isLive
      ? [
          ["names", capital(nouns.topic[1])],
          ["history", "History"],
        ]
      : []),
  ];
  return make(
    "div",
    "label-heading",
    make("h1", { tabIndex: -1 }, `Label ${nouns.paper[1]}`),
    tabLinks(
      tabs.map(([view, label]) => [address(view), label]),
      address(current),
    ),
  );
}

/** The last answer, with Undo. It follows the answers while its view is shown. @param {() => void} undo */
export function answerStatus(undo) {
  const [said, undoButton] = [make("span", { role: "status" }), button("Undo", undo, "plain")];
  function draw() {
    undoButton.hidden = !lastAnswer;
    if (!lastAnswer) return fill(said, "Answer Other if none fits. Skip only if you cannot tell.");
    const [given, was] = [lastAnswer, lastAnswer.was];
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
  addEventListener("labels", draw, untilLeft());
  draw();
  return make("p", "last-answer", said, undoButton);
}

export function progressCard() {
  const { trust, live } = labelling;
  const left = !isLive && `, ${figure(openQuestions().length)} to go`;
  return card(
    "Progress",
    make(
      "p",
      "verdict count",
      counted(allLabels().length, ["label", "labels"]),
      left,
      live?.isLearning && make("small", "", " · learning…"),
    ),
    live?.fault && notice(`The model could not follow: ${live.fault} Your labels are stored.`),
    isLive ? make("p", "", trust.headline) : savingAdvice(),
    isLive && quiet(trust.accuracyRange ? trust.details[0].split(/(?<=\.) /)[0] : trust.details[0]),
    isLive &&
      offeredTopics().length === 1 &&
      currentView().view !== "names" &&
      onward(address("names"), `Name your ${nouns.topic[1]} first`),
    skippedSampleLink(),
    learningCurve(),
    isLive && (updating ??= filesButton()),
  );
}

/** The queue never shows a skipped paper again, but the accuracy waits for these. */
function skippedSampleLink() {
  const open = labelling.unanswered.filter((id) => !labelOf(id));
  const papers = counted(open.length, [`random ${nouns.paper[0]}`, `random ${nouns.paper[1]}`]);
  return (
    open.length > 0 &&
    onward(address("label", [["id", open[0]]]), `Answer the ${papers} that you skipped`)
  );
}

/** How the static page's answers reach the project. */
function savingAdvice() {
  const held = heldLabels();
  const unsaved = held.filter(({ saved }) => !saved).length;
  const standingNow = unsaved
    ? `${figure(unsaved)} not saved yet.${browserKeeps ? " This browser keeps them until then." : ""}`
    : held.length > 0 && `${figure(held.length)} saved, and not yet used by a run.`;
  return [
    standingNow && make("p", unsaved ? "unsaved" : "", standingNow),
    !browserKeeps &&
      notice("This browser cannot keep your labels. Save them before you leave the page."),
    Object.assign(button(`Save ${labelling.file}`, saveAnswers, "primary"), {
      disabled: !heldAnswers().length,
    }),
    quiet(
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
    ...steps.map((labels, place) => [labels, values[place], lows[place], highs[place]]),
  ];
  return [
    fittedChart(draw, CURVE_HEIGHT),
    quiet(`${title}. ${verdict}`),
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
      await ask("files", {}).then(
        ({ message }) => message,
        (error) => error.message,
      ),
    );
  }
  return make("p", "files", button("Update the tables and explorer.html", write, "plain"), said);
}
