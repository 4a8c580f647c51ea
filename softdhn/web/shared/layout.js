// Headings, cards and columns.

import { make } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {string} title @param {string} subtitle */
export const heading = (title, subtitle) =>
  make("hgroup", "", make("h1", { tabIndex: -1 }, title), make("p", "", subtitle));

/** @param {string} title @param {...(Child | Child[])} children */
export const card = (title, ...children) =>
  make("section", "card", make("h2", "", title), ...children);

/** The main column, and the one beside it. @param {Child[]} wide @param {Child[]} narrow */
export const twoColumns = (wide, narrow) =>
  make("div", "split", make("div", "stack", wide), make("div", "stack", narrow));
