// A browser keeps each port's storage apart, but not its cookies. So each unsent answer is also a
// cookie, which the page finds if the server comes back on another port. The cookies' path is the
// project's own, so that they go with no other request.

import { ask } from "../server.js";
import { labelling } from "./state.js";

/** @typedef {import("./outbox.js").Answer} Answer */

const MOST_SHARED = 100; // browsers keep 150 to 180 cookies for a host, other programs' too
const YEAR = 365 * 24 * 3600; // seconds
const [ANSWER, PORT] = ["softdhn-answer-", "softdhn-more-at-"];

/** The other ports at which more answers wait than the cookies hold. @type {string[]} */
export let portsWithMore = [];

/** A blank value removes it. @param {string} name @param {string} value */
function setCookie(name, value) {
  const rules = `path=/api/kept/${labelling.key}; samesite=strict; max-age=${value ? YEAR : 0}`;
  try {
    document.cookie = `${name}=${encodeURIComponent(value)}; ${rules}`;
  } catch {
    // Cookies are off, and then so is the storage, which the page says.
  }
}

/** @param {Answer} held @param {number} count how many answers this port holds */
export function shareAnswer(held, count) {
  const isShared = count <= MOST_SHARED && !held.refusal;
  setCookie(ANSWER + held.key, isShared ? JSON.stringify(held) : "");
  if (count > MOST_SHARED) setCookie(PORT + location.port, "yes");
}

/** @param {Answer} held @param {number} count how many answers this port still holds */
export function unshareAnswer(held, count) {
  setCookie(ANSWER + held.key, "");
  if (!count) setCookie(PORT + location.port, "");
}

/** The unsent answers of every port. @returns {Promise<Answer[]>} */
export async function sharedAnswers() {
  /** @type {Record<string, string>} */
  const cookies = await ask(`kept/${labelling.key}`);
  const named = (/** @type {string} */ prefix) =>
    Object.keys(cookies).filter((name) => name.startsWith(prefix));
  portsWithMore = named(PORT)
    .map((name) => name.slice(PORT.length))
    .filter((port) => port !== location.port);
  return named(ANSWER).map((name) => JSON.parse(decodeURIComponent(cookies[name])));
}
