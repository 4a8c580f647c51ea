// The keys of the labelling view. No key gives a topic that the reader did not name.

import { card, make } from "../../shared/dom.js";
import { nouns, OTHER } from "../data.js";
import { untilViewEnds } from "../router.js";
import { numberedTopic, typedLabel } from "./topics.js";

// A digit waits this many milliseconds for more: it may begin the number 12, or the name "5G".
const NUMBER_WAIT = 400;

/**
 * @typedef {object} Controls
 * @property {HTMLInputElement} box
 * @property {HTMLElement} choices
 * @property {() => boolean} isReady there is a paper
 * @property {(topic: string) => void} choose
 * @property {Record<"back" | "forward" | "clear" | "undo" | "cancel", () => void>} steps
 */

/**
 * On a French keyboard, the digits' keys give other signs.
 * @param {string} key
 * @param {string} code
 */
const frenchDigit = (key, code) => /^[&é"'(\-è_çà]$/.test(key) && code.match(/^Digit(\d)$/)?.[1];

/**
 * Also with Caps Lock, and on a keyboard that has no Latin letters.
 * @param {string} key
 * @param {string} code
 */
const isZ = (key, code) => (/^[ -~]$/.test(key) ? key.toLowerCase() === "z" : code === "KeyZ");

/** @param {Controls} view */
export function listenToKeys({ box, choices, isReady, choose, steps }) {
  let digits = "";
  let timer = 0;

  /** @param {string} typed */
  function setDigits(typed) {
    digits = typed;
    clearTimeout(timer);
    if (digits) timer = setTimeout(takeNumber, NUMBER_WAIT);
    const name = numberedTopic(digits);
    for (const choice of choices.querySelectorAll("button"))
      choice.classList.toggle("pending", choice.value === name);
  }
  function takeNumber() {
    const name = numberedTopic(digits);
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
  /**
   * The first step down is to the best guess, or past the typed text.
   * @param {number} step
   */
  function moveAmongChoices(step) {
    const buttons = [...choices.querySelectorAll("button")];
    const now = buttons.findIndex((choice) => choice === document.activeElement);
    const pastTyped = typedLabel(box.value) ? 1 : 0;
    const first = box.value ? pastTyped : buttons.findIndex((choice) => choice.matches(".guess"));
    (buttons[now < 0 ? Math.max(first, 0) : now + step] ?? (box.value ? box : null))?.focus();
  }

  /**
   * True if the key is dealt with.
   * @param {KeyboardEvent} event
   */
  function handle({ key, code, target, repeat, ctrlKey, metaKey, altKey, shiftKey }) {
    const isTyping = target instanceof HTMLInputElement;
    if (isTyping && target !== box) return false;
    if ((ctrlKey || metaKey) && !shiftKey && isZ(key, code) && !isTyping)
      return run(repeat || digits ? undefined : steps.undo);
    if (ctrlKey || metaKey || altKey) return false;
    if (key === "Escape") return run(steps.cancel);
    if (key === "ArrowDown" || key === "ArrowUp")
      return run(() => moveAmongChoices(key === "ArrowUp" ? -1 : 1));
    if (isTyping) return false;
    const digit = /^\d$/.test(key) ? key : !digits && frenchDigit(key, code);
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
  /**
   * Any other step drops a number that is half typed.
   * @param {(() => void) | undefined} step
   */
  function run(step) {
    setDigits("");
    step?.();
    return true;
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (handle(event)) event.preventDefault();
  }
  /** A number that is waiting belongs to the paper that is shown now. */
  function takeWaitingNumber() {
    if (digits) takeNumber();
  }
  document.addEventListener("keydown", onKey, untilViewEnds());
  document.addEventListener("pointerdown", takeWaitingNumber, untilViewEnds());
  addEventListener("pagehide", takeWaitingNumber, untilViewEnds());
  untilViewEnds().signal.addEventListener("abort", takeWaitingNumber);
}

export function keysCard() {
  const keys = [
    ["1 2 …", `choose that ${nouns.topic.one}; 0 is ${OTHER}`],
    ["1;2 ↵", "choose several"],
    ["↓ ↵", "take the best guess"],
    ["a–z", `type a ${nouns.topic.one}, old or new`],
    ["← →", "back, skip"],
    ["⌫", "take the label back"],
    ["Ctrl Z", "undo, one after another"],
  ];
  const shown = card(
    "Keys",
    keys.map(([key, meaning]) => make("p", "key", make("kbd", "", key), meaning)),
  );
  shown.classList.add("needs-keyboard");
  return shown;
}
