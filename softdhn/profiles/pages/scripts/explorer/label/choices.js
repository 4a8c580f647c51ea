// The buttons from which a paper's topic is chosen.

import { make } from "../../shared/dom.js";
import { fold, percent } from "../../shared/words.js";
import { nouns, OTHER, WHOLE } from "../data.js";
import { labelOf } from "./answers.js";
import { descriptionOf, offeredTopics, spelledAsBefore, topicsIn } from "./numbers.js";

const MOST_SHOWN = { wide: 18, narrow: 10 }; // topics; past that, only the likeliest are
const LIKELIEST = 9;

/** The topics to show for a paper. They stay put while it is shown. @param {Question} question */
export function shortlist(question) {
  const offered = offeredTopics().map(({ name }) => name);
  if (offered.length <= MOST_SHOWN[innerWidth > 600 ? "wide" : "narrow"]) return null;
  const wanted = [
    ...topicsIn(labelOf(question.id)),
    ...question.guesses.map(([name]) => name),
    ...offered,
  ];
  return [...new Set(wanted.filter((name) => name !== OTHER))].slice(0, LIKELIEST).concat(OTHER);
}

/**
 * With text `typed`, the first button is that very text, and the others are topics that hold it.
 * @param {Question} question @param {string[] | null} listed @param {string} typed @param {(topic: string) => void} choose
 */
export function choiceButtons(question, listed, typed, choose) {
  const numbers = new Map(offeredTopics().map(({ name, number }) => [name, number]));
  const chances = new Map(question.guesses);
  const given = topicsIn(labelOf(question.id));
  let names = listed ?? [...numbers.keys()];
  if (typed) {
    const alike = [...numbers.keys()].filter((name) => fold(name).includes(fold(typed)));
    names = [...new Set([spelledAsBefore(typed), ...alike])].filter(Boolean).slice(0, LIKELIEST);
  }
  return names.map((name, place) => {
    const chance = (chances.get(name) ?? 0) / WHOLE;
    const isNew = topicsIn(name).some((part) => !numbers.has(part));
    const isGuess = name === question.guesses[0]?.[0];
    const remark = isNew
      ? `new ${nouns.topic[0]}`
      : chance >= 0.05
        ? percent(chance)
        : name === OTHER
          ? "none of mine"
          : "";
    const key = typed ? (place ? "" : "↵") : String(numbers.get(name) ?? "");
    const choice = make(
      "button",
      {
        type: "button",
        value: name,
        className: isGuess ? "guess" : "",
        title: descriptionOf(name) || name,
        ariaPressed: String(given.includes(name)),
      },
      key && make("kbd", "", key),
      make("span", "", name),
      make("small", "", isGuess && make("span", "unseen", "best guess, "), remark),
    );
    choice.onclick = () => choose(name);
    return choice;
  });
}
