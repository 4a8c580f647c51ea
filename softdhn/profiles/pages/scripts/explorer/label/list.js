// All the labels, to look through and correct, and a search for any other paper.

import { address, button, fill, longList, make, textBox } from "../../shared/dom.js";
import { card, quiet, separated } from "../../shared/layout.js";
import { counted } from "../../shared/words.js";
import { isLive, nouns, papers } from "../data.js";
import { redrawn, replaceAddress, untilLeft } from "../router.js";
import { indexOf, papersIndex, search } from "../search.js";
import { allLabels, answer, labelOf, undoAnswer } from "./answers.js";
import { heldAnswer } from "./outbox.js";
import { labelling } from "./state.js";
import { answerStatus, labelHeading, progressCard } from "./status.js";

/** The address at which one paper is labelled. @param {string} id */
export const labelAddress = (id) =>
  address("label", [
    ["id", id],
    ["once", ""],
  ]);

/** @param {URLSearchParams} query */
export function labelsView(query) {
  const box = textBox(
    `Find any ${nouns.paper[0]} by its title, or labels by their ${nouns.topic[0]}`,
    { type: "search", value: query.get("find") ?? "" },
  );
  const [lists, aside] = [make("div", "stack"), make("div", "stack")];
  function draw() {
    const [sought, labels] = [box.value.trim(), allLabels()];
    const index = indexOf(
      labels.map(({ title }) => title),
      labels.map(({ id }) => id),
      (place) => labels[place].topic,
    );
    const shown = sought ? search(index, sought).found.map((place) => labels[place]) : labels;
    const listed = new Set(shown.map(({ id }) => id));
    const others = sought
      ? search(papersIndex(), sought).found.filter((paper) => !listed.has(papers.ids[paper]))
      : [];
    const doubted = sought
      ? []
      : labelling.questions.filter(
          ({ id, given, isDoubted }) =>
            isDoubted && (labelOf(id) || given) === given && !heldAnswer("label", id),
        );
    fill(
      lists,
      doubted.length > 0 &&
        card(
          "Worth a second look",
          longList(
            doubted,
            (question) =>
              labelRow(
                question,
                `${labelOf(question.id) ? "" : `the export says “${question.given}”; `}the model would say “${question.guesses[0]?.[0]}”`,
              ),
            3,
          ),
        ),
      card(
        counted(shown.length, ["label", "labels"]),
        shown.length
          ? longList(shown, (label) => labelRow(label), 30)
          : quiet(sought ? "None has those words." : "There are none yet."),
      ),
      sought &&
        card(
          `Other ${nouns.paper[1]}`,
          others.length
            ? longList(
                others,
                (paper) => labelRow({ id: papers.ids[paper], title: papers.titles[paper] }),
                15,
              )
            : quiet("No other title has those words."),
        ),
    );
    fill(aside, progressCard(), waitingCard());
  }
  box.oninput = () => {
    replaceAddress(address("labels", box.value ? [["find", box.value]] : []));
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

/** Draws now, and again whenever the labels change, with the reader left where they were. @param {() => void} draw */
export function onLabels(draw) {
  addEventListener("labels", () => redrawn(draw), untilLeft());
  draw();
}

/** @param {{id: string, title: string}} paper @param {string} [remark] */
function labelRow(paper, remark) {
  const [label, held] = [labelOf(paper.id), heldAnswer("label", paper.id)];
  const waits =
    held && (isLive ? "not stored yet" : held.saved ? "saved, not yet used" : "not saved yet");
  return make(
    "li",
    "entry",
    make(
      "div",
      "",
      make("a", { href: labelAddress(paper.id) }, paper.title),
      make("small", "", separated([label ? make("b", "", label) : "no label", waits, remark])),
    ),
    label &&
      Object.assign(
        button("Clear", () => answer("take back", paper), "plain"),
        { ariaLabel: `Take back the label of ${paper.title}` },
      ),
  );
}

const waitingCard = () =>
  labelling.waiting.length > 0 &&
  card(
    `Waiting for their ${nouns.paper[1]}`,
    quiet(
      `These labels are kept, and count again once an export plainly holds the ${nouns.paper[0]}.`,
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
