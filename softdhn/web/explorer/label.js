// Labelling the suggested papers, one at a time, by keyboard or by touch.

import { address, button, fill, make } from "../shared/dom.js";
import { card, heading, twoColumns } from "../shared/layout.js";
import { answer, answerTo } from "./answers.js";
import { questions, topics } from "./data.js";
import { choiceButtons, describe, keysCard, progressOf } from "./label_parts.js";
import { nouns } from "./parts.js";

/** @param {URLSearchParams} query */
export function labelView(query) {
  if (!questions.length) return [heading("Nothing to label", `No ${nouns.paper[0]} is suggested.`)];
  const asked = questions.findIndex((question) => question.id === query.get("id"));
  const firstOpen = () => questions.findIndex((question) => !answerTo(question));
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
    answer(questions[place], topic);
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
    if (event.repeat && !event.key.startsWith("Arrow")) return; // a held key must not label many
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
