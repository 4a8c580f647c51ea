// The address, coming back to a view as it was left, and clicks that outlast their view.

import { pagePart } from "../shared/dom.js";

/**
 * How far a view was scrolled, how many rows each list showed, and which control had the focus.
 * @typedef {{scroll: number, rows: number[], focus: number}} ViewState
 */

export const main = pagePart("main");
/**
 * By the id of an entry in the browser's history.
 * @type {Map<string, ViewState>}
 */
const viewStates = new Map();
let shownEntry = "";
let leaving = new AbortController();
history.scrollRestoration = "manual";

export const uniqueId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

/** Options for a listener that is to end with the view. */
export const untilViewEnds = () => ({ signal: leaving.signal });

export function endView() {
  leaving.abort();
  leaving = new AbortController();
}

const controls = () =>
  /** @type {HTMLElement[]} */ ([...main.querySelectorAll("a, button, input, select, canvas")]);

/** @returns {ViewState} */
const viewState = () => ({
  scroll: scrollY,
  rows: [...main.querySelectorAll(".long > .rows")].map((list) => list.children.length),
  focus: controls().findIndex((control) => control === document.activeElement),
});

/** @param {ViewState} before */
export function restore({ scroll, rows, focus }) {
  main.querySelectorAll(".long").forEach((long, index) => {
    const [list, more] = /** @type {HTMLElement[]} */ ([...long.children]);
    while (list.children.length < rows[index] && !more.hidden) more.click();
  });
  const first = /** @type {HTMLElement | null} */ (main.querySelector(".question"));
  (first ?? controls()[focus] ?? main.querySelector("h1"))?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

/**
 * Draws again, with the reader left where they were.
 * @param {() => void} draw
 */
export function redrawInPlace(draw) {
  const before = viewState();
  const focused = document.activeElement;
  draw();
  restore(before);
  if (focused instanceof HTMLElement && focused.isConnected) focused.focus({ preventScroll: true });
}

/**
 * Notes where the reader stood, and returns where they once stood at the entry that is now current.
 */
export function changeEntry() {
  viewStates.set(shownEntry, viewState());
  if (!history.state)
    history.replaceState({ id: uniqueId(), hasPrevious: Boolean(shownEntry) }, "");
  shownEntry = history.state.id;
  return viewStates.get(shownEntry) ?? { scroll: 0, rows: [], focus: -1 };
}

/**
 * Gives what is shown a new address, as a step that Back undoes.
 * @param {string} href
 */
export function pushAddress(href) {
  history.pushState(null, "", href);
  changeEntry();
  dispatchEvent(new Event("address"));
}

/** @param {string} href */
export const replaceAddress = (href) => history.replaceState(history.state, "", href);

/**
 * Back to the view before this one, or to `href` if this was opened by its link.
 * @param {string} href
 */
export const goBack = (href) =>
  history.state?.hasPrevious ? history.back() : location.assign(href);

// A button acts once. After its click, another row's button may stand in its place, so the second
// click of a double click, or a key that is held down, would act on that row.

const DOUBLE_TAP = 300; // milliseconds; not every phone counts taps as a mouse counts clicks
let lastTap = -Infinity;

/**
 * A button of the class "repeatable" only moves about.
 * @param {Event} event
 */
function ignoreOnButton(event) {
  if (!(/** @type {Element} */ (event.target).closest("button:not(.repeatable)"))) return;
  event.preventDefault();
  event.stopPropagation();
}

export function ignoreRepeatedClicks() {
  const first = { capture: true };
  addEventListener(
    "click",
    (event) => {
      if (!event.detail) return; // a key or a script made it
      const isRepeated = event.detail > 1 || event.timeStamp - lastTap < DOUBLE_TAP;
      if (matchMedia("(pointer: coarse)").matches) lastTap = event.timeStamp;
      if (isRepeated) ignoreOnButton(event);
    },
    first,
  );
  addEventListener(
    "keydown",
    (event) => {
      if (event.repeat && event.key === "Enter") ignoreOnButton(event);
    },
    first,
  );
}
