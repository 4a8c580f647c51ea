// What the labelling view shows: the paper, the topics to choose from, and the progress.

import { button, make } from "../shared/dom.js";
import { card } from "../shared/layout.js";
import { figure, percent } from "../shared/words.js";
import {
  answerTo,
  saveAnswers,
  spelledAsBefore,
  storage,
  topicNames,
  topicsLike,
} from "./answers.js";
import { data, questions, topics, WHOLE } from "./data.js";
import { bar, nouns } from "./parts.js";

const KEYS = 9;

/** @param {number} place */
export function describe(place) {
  const { title, people, text, given } = questions[place];
  return [
    make("small", "", `${figure(place + 1)} of ${figure(questions.length)}`),
    given &&
      make(
        "p",
        "notice",
        `This is known as “${given}”, which the model doubts. Skip it if that is right.`,
      ),
    make("h2", "", title),
    make("p", "quiet", people),
    text && make("p", { className: "abstract", tabIndex: 0 }, text),
  ];
}

/** @param {Question} question @param {string} typed @param {(topic: string) => void} choose */
export function choiceButtons(question, typed, choose) {
  const chances = new Map(
    question.guesses.map(([topic, share]) => [topics[topic].name, share / WHOLE]),
  );
  const given = answerTo(question);
  let names = topicNames();
  // A few topics keep their keys from paper to paper. Of many, the likeliest are shown.
  if (typed) {
    const exact = spelledAsBefore(typed);
    names = [
      ...new Set([
        ...(names.includes(exact) ? [exact] : []),
        ...topicsLike(typed).slice(0, KEYS - 1),
        exact,
      ]),
    ];
  } else if (names.length > KEYS) {
    names = [...new Set([...(given ? [given] : []), ...chances.keys(), ...names])].slice(0, KEYS);
  }
  return names.map((name, place) => {
    const chance = chances.get(name);
    const isGuess = name === [...chances.keys()][0];
    const remark = !topicNames().includes(name)
      ? `new ${nouns.topic[0]}`
      : chance
        ? `${isGuess ? "best guess, " : ""}${percent(chance)}`
        : "";
    const key = typed ? (place ? "" : "↵") : String(place + 1);
    return make(
      "button",
      { type: "button", ariaPressed: String(name === given), onclick: () => choose(name) },
      key && make("kbd", "", key),
      make("span", "", name),
      make("small", "", remark),
    );
  });
}

/** @param {number} current @param {(place: number) => void} goTo */
export function progressOf(current, goTo) {
  const done = questions.filter((question) => answerTo(question)).length;
  const squares = questions.map((question, place) =>
    make("button", {
      type: "button",
      tabIndex: -1,
      className: answerTo(question) ? "done" : "",
      title: [question.title, answerTo(question)].filter(Boolean).join(": "),
      ariaCurrent: String(place === current),
      onclick: () => goTo(place),
    }),
  );
  const save = Object.assign(button(`Save ${data.answersFile}`, saveAnswers, "primary"), {
    disabled: !done,
  });
  return [
    make(
      "p",
      { className: "verdict", role: "status" },
      `${figure(done)} of ${figure(questions.length)} labelled`,
    ),
    questions.length > 200
      ? bar("tint-0", done / questions.length, done / questions.length)
      : make("div", "squares", squares),
    save,
    make(
      "p",
      "quiet",
      "Then run ",
      make("code", "", "softdhn profile"),
      " as before with ",
      make("code", "", `--topics ${data.answersFile}`),
      ", or send the file to whoever made this page.",
    ),
    make(
      "p",
      storage.works ? "quiet" : "notice",
      storage.works
        ? "Until then, this browser keeps your labels."
        : "This browser cannot keep your labels. Save them before you leave the page.",
    ),
  ];
}

export function keysCard() {
  const keys = [
    ["1–9", `choose that ${nouns.topic[0]}`],
    ["↵", "take the best guess"],
    ["a–z", `type a ${nouns.topic[0]}`],
    ["← →", "back, skip"],
    ["⌫", "clear"],
  ];
  const shown = card(
    "Keys",
    keys.map(([key, meaning]) => make("p", "key", make("kbd", "", key), meaning)),
  );
  shown.classList.add("needs-keyboard");
  return shown;
}
