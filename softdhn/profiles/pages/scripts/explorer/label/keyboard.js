// The keys of the labelling view. No key gives a topic that the reader did not name.

import { make } from "../../shared/dom.js";
import { card } from "../../shared/layout.js";
import { nouns, OTHER } from "../data.js";
import { untilLeft } from "../router.js";
import { offeredTopics } from "./numbers.js";

// A digit waits this many milliseconds for more: it may begin the number 12, or the name "5G".
const NUMBER_WAIT = 400;

/**
 * @typedef {object} Controls
 * @property {HTMLInputElement} box
 * @property {HTMLElement} choices
 * @property {() => boolean} isReady there is a paper, and no answer is on its way
 * @property {(topic: string) => void} choose
 * @property {Record<"back" | "forward" | "clear" | "undo" | "cancel", () => void>} steps
 */

/** @param {Controls} view */
export function listenToKeys({ box, choices, isReady, choose, steps }) {
  let [digits, timer] = ["", 0];
  const numberedTopic = () => offeredTopics().find(({ number }) => String(number) === digits)?.name;

  /** @param {string} typed */
  function setDigits(typed) {
    digits = typed;
    clearTimeout(timer);
    if (digits) timer = setTimeout(takeNumber, NUMBER_WAIT);
    const name = numberedTopic();
    for (const choice of choices.querySelectorAll("button"))
      choice.classList.toggle("pending", choice.value === name);
  }
  function takeNumber() {
    const name = numberedTopic();
    if (name === undefined) return digits ? startTyping() : undefined;
    setDigits("");
    choose(name);
  }
  function startTyping() {
    box.value += digits;
    setDigits("");
    box.focus();
    box.dispatchEvent(new Event("input"));
  }
  /** The first step down is to the best guess, or past the typed text. @param {number} step */
  function moveAmongChoices(step) {
    const buttons = [...choices.querySelectorAll("button")];
    const now = buttons.findIndex((choice) => choice === document.activeElement);
    const first = box.value ? 1 : buttons.findIndex((choice) => choice.matches(".guess"));
    (buttons[now < 0 ? Math.max(first, 0) : now + step] ?? (box.value ? box : null))?.focus();
  }

  /** True if the key is dealt with. @param {KeyboardEvent} event */
  function handle({ key, code, target, repeat, ctrlKey, metaKey, altKey }) {
    const isTyping = target instanceof HTMLInputElement;
    if (isTyping && target !== box) return false;
    if ((ctrlKey || metaKey) && key === "z" && !isTyping)
      return run(repeat ? undefined : steps.undo);
    if (ctrlKey || metaKey || altKey) return false;
    if (key === "Escape") return run(steps.cancel);
    if (key === "ArrowDown" || key === "ArrowUp")
      return run(() => moveAmongChoices(key === "ArrowUp" ? -1 : 1));
    if (isTyping) return false;
    // On a French keyboard, the digits' keys give other signs.
    const digit = /^\d$/.test(key)
      ? key
      : !digits && /^[&é"'(\-è_çà]$/.test(key) && code.match(/^Digit(\d)$/)?.[1];
    if (digit && !box.value) {
      if (!repeat && isReady()) setDigits(digits + digit);
      return true;
    }
    if (key === "Shift" && digits) setDigits(digits);
    if (digits && (key === "Enter" || key === "ArrowRight")) {
      takeNumber();
      return true;
    }
    if (key === "ArrowLeft") return run(steps.back);
    if (key === "ArrowRight") return run(repeat ? undefined : steps.forward);
    if (key === "Backspace" || key === "Delete") {
      if (!box.value) return run(repeat || digits ? undefined : steps.clear);
      box.focus();
    }
    if ([...key].length === 1 && (digits || box.value || !" /".includes(key))) startTyping();
    return false;
  }
  /** Any other step drops a number that is half typed. @param {(() => void) | undefined} step */
  function run(step) {
    setDigits("");
    step?.();
    return true;
  }

  document.addEventListener(
    "keydown",
    (event) => void (handle(event) && event.preventDefault()),
    untilLeft(),
  );
  // A number that is waiting belongs to the paper that is shown now.
  document.addEventListener("pointerdown", () => void (digits && takeNumber()), untilLeft());
  addEventListener("pagehide", () => void (digits && takeNumber()), untilLeft());
  untilLeft().signal.addEventListener("abort", () => void (digits && takeNumber()));
}

export function keysCard() {
  const keys = [
    ["1 2 …", `choose that ${nouns.topic[0]}; 0 is ${OTHER}`],
    ["↓ ↵", "take the best guess"],
    ["a–z", `type a ${nouns.topic[0]}, old or new`],
    ["← →", "back, skip"],
    ["⌫", "take the label back"],
    ["Ctrl Z", "undo"],
  ];
  const shown = card(
    "Keys",
    keys.map(([key, meaning]) => make("p", "key", make("kbd", "", key), meaning)),
  );
  shown.classList.add("needs-keyboard");
  return shown;
}
