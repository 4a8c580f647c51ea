// All the labels, to look through and correct, and a search for any other paper.

import {
  address,
  button,
  card,
  fill,
  longList,
  make,
  onwardLink,
  quietText,
  textBox,
  withSeparators,
} from "../../shared/dom.js";
import { counted } from "../../shared/words.js";
import { isLive, nouns, papers } from "../data.js";
import { redrawInPlace, replaceAddress, untilViewEnds } from "../router.js";
import { indexOf, papersIndex, search } from "../search.js";
import { allLabels, answer, labelOf, undoAnswer } from "./answers.js";
import { heldAnswer } from "./outbox.js";
import { labelling } from "./state.js";
import { answerStatus, labelHeading, progressCard } from "./status.js";
import { topicsIn } from "./topics.js";

/**
 * The address at which one paper is labelled.
 * @param {string} id
 */
export const labelAddress = (id) =>
  address("label", [
    ["id", id],
    ["once", ""],
  ]);

/** @param {URLSearchParams} query */
export function labelsView(query) {
  const box = textBox(
    `Find any ${nouns.paper.one} by its title, or labels by their ${nouns.topic.one}`,
    { type: "search", value: query.get("find") ?? "" },
  );
  const only = query.get("topic");
  const lists = make("div", "stack");
  const aside = make("div", "stack");
  function draw() {
    const sought = box.value.trim();
    const labels = allLabels().filter(({ topic }) => !only || topicsIn(topic).includes(only));
    const labelIndex = indexOf(
      labels.map(({ title }) => title),
      labels.map(({ id }) => id),
      (index) => labels[index].topic,
    );
    const shown = sought ? search(labelIndex, sought).found.map((index) => labels[index]) : labels;
    const listed = new Set(shown.map(({ id }) => id));
    const others = sought
      ? search(papersIndex(), sought).found.filter((paper) => !listed.has(papers.ids[paper]))
      : [];
    const doubted =
      sought || only
        ? []
        : labelling.questions.filter(
            ({ id, given, isDoubted }) =>
              isDoubted && (labelOf(id) || given) === given && !heldAnswer("label", id),
          );
    fill(
      lists,
      doubted.length > 0 && card("Worth a second look", longList(doubted, doubtedRow, 3)),
      card(
        counted(shown.length, { one: "label", many: "labels" }) + (only ? ` of ${only}` : ""),
        shown.length
          ? longList(shown, (label) => labelRow(label), 30)
          : quietText(sought ? "None has those words." : "There are none yet."),
        only && onwardLink(address("labels"), `Those of all ${nouns.topic.many}`),
      ),
      sought &&
        card(
          `Other ${nouns.paper.many}`,
          others.length
            ? longList(
                others,
                (paper) => labelRow({ id: papers.ids[paper], title: papers.titles[paper] }),
                15,
              )
            : quietText("No other title has those words."),
        ),
    );
    fill(aside, progressCard(), waitingCard());
  }
  box.oninput = () => {
    const pairs = [
      ["topic", only ?? ""],
      ["find", box.value],
    ];
    replaceAddress(
      address(
        "labels",
        pairs.filter(([, value]) => value),
      ),
    );
    draw();
  };
  onLabels(draw);
  return [
    labelHeading("labels"),
    make(
      "div",
      "split labelling",
      make("div", "stack", make("section", "card", box, answerStatus(undoAnswer)), lists),
      aside,
    ),
  ];
}

/**
 * Draws now, and again whenever the labels change, with the reader left where they were.
 * @param {() => void} draw
 */
export function onLabels(draw) {
  addEventListener("labels", () => redrawInPlace(draw), untilViewEnds());
  draw();
}

/** @param {{id: string, title: string}} paper @param {string} [remark] */
function labelRow(paper, remark) {
  const label = labelOf(paper.id);
  const held = heldAnswer("label", paper.id);
  const inFile = held?.saved ? "saved, not yet used" : "not saved yet";
  const waits = held && (isLive ? "not stored yet" : inFile);
  return make(
    "li",
    "entry",
    make(
      "div",
      "",
      make("a", { href: labelAddress(paper.id) }, paper.title),
      make("small", "", withSeparators([label ? make("b", "", label) : "no label", waits, remark])),
    ),
    label &&
      Object.assign(
        button("Clear", () => answer("take back", paper), "plain"),
        { ariaLabel: `Take back the label of ${paper.title}` },
      ),
  );
}

/** @param {Question} question */
function doubtedRow(question) {
  const source = labelOf(question.id) ? "" : `the export says “${question.given}”; `;
  return labelRow(question, `${source}the model would say “${question.guesses[0]?.[0]}”`);
}

const waitingCard = () =>
  labelling.waiting.length > 0 &&
  card(
    `Waiting for their ${nouns.paper.many}`,
    quietText(
      `These labels are kept, and count again once an export plainly holds the ${nouns.paper.one}.`,
    ),
    longList(
      labelling.waiting,
      ({ title, topic }) =>
        make(
          "li",
          "entry",
          make("div", "", title || "Its title is not in this page", make("small", "", topic)),
        ),
      5,
    ),
  );
