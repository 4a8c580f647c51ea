// Headings, cards and columns.

import { make } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {string} title @param {Child | Child[]} subtitle */
export const heading = (title, subtitle) =>
  make("hgroup", "", make("h1", { tabIndex: -1 }, title), make("p", "", subtitle));

/** @param {string} title @param {...(Child | Child[])} children */
export const card = (title, ...children) =>
  make("section", "card", make("h2", "", title), ...children);

/** The main column, and the one beside it. @param {Child[]} wide @param {Child[]} narrow */
export const twoColumns = (wide, narrow) =>
  make("div", "split", make("div", "stack", wide), make("div", "stack", narrow));

/** @param {...(Child | Child[])} children */
export const notice = (...children) => make("p", "notice", ...children);

/** @param {...(Child | Child[])} children */
export const quiet = (...children) => make("p", "quiet", ...children);

/** A link that ends a card. @param {string} href @param {string} label */
export const onward = (href, label) => make("a", { className: "onward", href }, label);

/** Those that are there, with `separator` between them. @param {Child[]} items @param {string} [separator] */
export const separated = (items, separator = " · ") =>
  items.filter(Boolean).flatMap((item, place) => (place ? [separator, item] : [item]));

/** Links side by side, of which one is the view that is shown. @param {string[][]} tabs each an address and a label @param {string} current */
export const tabLinks = (tabs, current) =>
  make(
    "div",
    "tabs",
    tabs.map(([href, label]) =>
      make("a", { href, ariaCurrent: href === current ? "page" : null }, label),
    ),
  );
