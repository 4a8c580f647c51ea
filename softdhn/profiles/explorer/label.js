// Labelling the suggested papers, one at a time, by keyboard or by touch.

import {
  answer,
  answers,
  saveAnswers,
  spelledAsBefore,
  storage,
  topicNames,
  topicsLike,
} from "./answers.js";
import { data, topics, WHOLE } from "./data.js";
import { address, button, fill, make } from "./dom.js";
import { bar, card, figure, heading, nouns, percent, twoColumns } from "./parts.js";

const KEYS = 9;
const { questions } = data;

/** @param {URLSearchParams} query */
export function labelView(query) {
  if (!questions.length) return [heading("Nothing to label", `No ${nouns.paper[0]} is suggested.`)];
  const asked = questions.findIndex((question) => question.id === query.get("id"));
  const firstOpen = () => questions.findIndex((question) => !answers.has(question.id));
  let place = asked >= 0 ? asked : Math.max(firstOpen(), 0);
  const [about, choices, progress] = [
    make("div", { ariaLive: "polite" }),
    make("div", "choices"),
    make("div", "progress"),
  ];
  const hint = topics.length ? `Another ${nouns.topic[0]}, old or new` : `Type a ${nouns.topic[0]}`;
  const box = make("input", {
    type: "text",
    placeholder: hint,
    ariaLabel: hint,
    autocomplete: "off",
  });

  /** @param {number} next */
  function goTo(next) {
    place = Math.min(Math.max(next, 0), questions.length - 1);
    history.replaceState(null, "", address("label", [["id", questions[place].id]]));
    box.value = "";
    draw();
    panel.focus({ preventScroll: true });
    if (panel.getBoundingClientRect().top < 0) panel.scrollIntoView();
  }
  /** @param {string} topic */
  function choose(topic) {
    answer(questions[place].id, topic);
    goTo(topic ? place + 1 : place);
  }
  function draw() {
    fill(about, describe(place));
    drawChoices();
    fill(progress, progressOf(place, goTo));
  }
  function drawChoices() {
    fill(choices, choiceButtons(questions[place], box.value.trim(), choose));
  }
  box.oninput = drawChoices;

  const steps = make(
    "div",
    "steps",
    button("← Back", () => goTo(place - 1)),
    button("Clear", () => choose("")),
    button("Skip →", () => goTo(place + 1)),
  );
  const panel = make(
    "section",
    { className: "card question", tabIndex: -1 },
    about,
    choices,
    make("form", { onsubmit: submit }, box),
    steps,
  );
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    if (box.value.trim()) choices.querySelector("button")?.click();
  }

  document.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target === box && event.key === "Escape") return goTo(place);
    if (event.target instanceof HTMLInputElement) return;
    const guess = questions[place].guesses[0];
    const isOnControl =
      event.target instanceof HTMLButtonElement || event.target instanceof HTMLAnchorElement;
    if (event.key === "ArrowRight") goTo(place + 1);
    else if (event.key === "ArrowLeft") goTo(place - 1);
    else if (event.key === "Backspace" || event.key === "Delete") choose("");
    else if (event.key === "Enter" && guess && !isOnControl) choose(topics[guess[0]].name);
    else if (/^[1-9]$/.test(event.key))
      choices.querySelectorAll("button")[Number(event.key) - 1]?.click();
    else return /^\p{L}$/u.test(event.key) ? box.focus() : undefined;
    event.preventDefault();
  };

  draw();
  const why = topics.length
    ? `Knowing these improves the profiles most. Skip any that you are unsure of.`
    : `Give each a ${nouns.topic[0]} of your own. Aim at five or more ${nouns.paper[1]} for each ${nouns.topic[0]}.`;
  return [
    heading(`Label ${nouns.paper[1]}`, why),
    twoColumns([panel], [card("Progress", progress), keysCard()]),
  ];
}

/** @param {number} place */
function describe(place) {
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
function choiceButtons(question, typed, choose) {
  const chances = new Map(
    question.guesses.map(([topic, share]) => [topics[topic].name, share / WHOLE]),
  );
  const given = answers.get(question.id);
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
function progressOf(current, goTo) {
  const done = questions.filter((question) => answers.has(question.id)).length;
  const squares = questions.map(({ id, title }, place) =>
    make("button", {
      type: "button",
      tabIndex: -1,
      className: answers.has(id) ? "done" : "",
      title: [title, answers.get(id)].filter(Boolean).join(": "),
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

function keysCard() {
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
