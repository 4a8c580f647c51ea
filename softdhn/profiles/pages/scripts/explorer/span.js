// A span of years. The address holds it, and the views that count papers pass it on to each other.

import { address, currentView } from "../shared/dom.js";

/** @typedef {{from?: number, to?: number}} Span both of its ends count */

const SPANNED_VIEWS = ["ranking", "institutions", "countries", "institution", "country", "topic"];

/** @param {string} view */
export const takesSpan = (view) => SPANNED_VIEWS.includes(view);

/** The span of the current address, as it is written there. */
export const currentSpan = () =>
  [...currentView().query].filter(([key]) => key === "from" || key === "to");

/**
 * A view's address, with the current span if the view takes one.
 * @param {string} view
 * @param {string[][]} [pairs]
 */
export const addressInSpan = (view, pairs = []) =>
  address(view, [...pairs, ...(takesSpan(view) ? currentSpan() : [])]);

/** @param {Span} span */
export const isLimited = ({ from, to }) => from !== undefined || to !== undefined;

/**
 * A paper with no year, which is 0, lies in no limited span.
 * @param {Span} span
 * @param {number} year
 */
export const isInSpan = (span, year) =>
  !isLimited(span) || (year >= (span.from ?? 1) && year <= (span.to ?? Infinity));

/** @param {Span} span */
export function spanInWords({ from, to }) {
  if (from && to) return from === to ? String(from) : `${from} to ${to}`;
  if (from) return `from ${from}`;
  return to ? `until ${to}` : "";
}
