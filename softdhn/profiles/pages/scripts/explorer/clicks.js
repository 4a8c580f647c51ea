// A button acts once. After its click, another row's button may stand in its place, so the second
// click of a double click, or a key that is held down, would act on that row.

const DOUBLE_TAP = 300; // milliseconds; not every phone counts taps as a mouse counts clicks
let lastTap = -Infinity;

/** A button of the class "repeatable" only moves about. @param {Event} event */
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
    (event) => void (event.repeat && event.key === "Enter" && ignoreOnButton(event)),
    first,
  );
}
