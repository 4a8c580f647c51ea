// The address, and coming back to a view as it was left.

/** @typedef {{scroll: number, rows: number[], focus: number}} Standing */

export const main = /** @type {HTMLElement} */ (document.querySelector("main"));
/** By the id of an entry in the browser's history. @type {Map<string, Standing>} */
const standings = new Map();
let shownEntry = "";
let leaving = new AbortController();
history.scrollRestoration = "manual";

export const uniqueId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

export function currentView() {
  const [view, ...rest] = location.hash.replace(/^#\/?/, "").split("?");
  return { view, query: new URLSearchParams(rest.join("?")) };
}

/** Options for a listener that is to end with the view. */
export const untilLeft = () => ({ signal: leaving.signal });

export function endView() {
  leaving.abort();
  leaving = new AbortController();
}

const controls = () =>
  /** @type {HTMLElement[]} */ ([...main.querySelectorAll("a, button, input, select, canvas")]);

/** @returns {Standing} */
const standing = () => ({
  scroll: scrollY,
  rows: [...main.querySelectorAll(".long > .rows")].map((list) => list.children.length),
  focus: controls().findIndex((control) => control === document.activeElement),
});

/** @param {Standing} before */
export function restore({ scroll, rows, focus }) {
  main.querySelectorAll(".long").forEach((long, place) => {
    const [list, more] = /** @type {HTMLElement[]} */ ([...long.children]);
    while (list.children.length < rows[place] && !more.hidden) more.click();
  });
  const first = /** @type {HTMLElement | null} */ (main.querySelector(".question"));
  (first ?? controls()[focus] ?? main.querySelector("h1"))?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

/** Draws again, with the reader left where they were. @param {() => void} draw */
export function redrawn(draw) {
  const [before, focused] = [standing(), document.activeElement];
  draw();
  restore(before);
  if (focused instanceof HTMLElement && focused.isConnected) focused.focus({ preventScroll: true });
}

/** Notes where the reader stood, and returns where they once stood at the entry that is now current. */
export function changeEntry() {
  standings.set(shownEntry, standing());
  if (!history.state)
    history.replaceState({ id: uniqueId(), hasPrevious: Boolean(shownEntry) }, "");
  shownEntry = history.state.id;
  return standings.get(shownEntry) ?? { scroll: 0, rows: [], focus: -1 };
}

/** Gives what is shown a new address, as a step that Back undoes. @param {string} href */
export function pushAddress(href) {
  history.pushState(null, "", href);
  changeEntry();
}

/** @param {string} href */
export const replaceAddress = (href) => history.replaceState(history.state, "", href);

/** Back to the view before this one, or to `href` if this was opened by its link. @param {string} href */
export const goBack = (href) =>
  history.state?.hasPrevious ? history.back() : location.assign(href);
