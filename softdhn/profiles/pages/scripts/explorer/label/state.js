// What the project knows of the labels. Whatever changes them sends the event "labels".

import { fill, notice } from "../../shared/dom.js";
import { data, papers } from "../data.js";
import { uniqueId } from "../router.js";
import { callServer } from "../server.js";

/** @type {Labelling} */
export let labelling;
/** @type {Map<string, Label>} */
export let storedLabels = new Map();

/**
 * The last decision of this view that was no answer, such as a renaming.
 * @type {Decision | null}
 */
export let lastDecision = null;

export const forgetDecision = () => void (lastDecision = null);

/** Ratings take no labels, nor does a page with no papers. */
export const canLabel = () =>
  Boolean(labelling) && data.known !== "ratings" && !data.positions && papers.ids.length > 0;

export const announceLabels = () => void dispatchEvent(new Event("labels"));

/** @param {Labelling | null} next */
export function setLabelling(next) {
  // Answers to two requests may overtake each other.
  const known = labelling?.live;
  const sent = next?.live;
  if (!next || (known && sent && known.start === sent.start && known.serial > sent.serial)) return;
  labelling = next;
  storedLabels = new Map(next.labels.map((label) => [label.id, label]));
  announceLabels();
}

export async function refreshLabelling() {
  const seen = labelling?.live ? `${labelling.live.start}-${labelling.live.serial}` : "";
  setLabelling(await callServer(`labelling?seen=${seen}`));
}

/**
 * The decisions that are on their way.
 * @type {Set<string>}
 */
const sending = new Set();
/**
 * The key of each that got no reply, so that it counts once if it is made again.
 * @type {Map<string, string>}
 */
const unconfirmed = new Map();

/**
 * Has the server store a decision. If it cannot, `failure` shows why.
 * @param {string} kind
 * @param {object} details
 * @param {HTMLElement} failure
 */
export async function decide(kind, details, failure) {
  const request = JSON.stringify([kind, details]);
  if (sending.has(request)) return false;
  const key = unconfirmed.get(request) ?? uniqueId();
  sending.add(request);
  unconfirmed.set(request, key);
  try {
    fill(failure);
    const stored = await callServer(`decisions/${kind}`, { ...details, key });
    unconfirmed.clear();
    lastDecision = stored.decision;
    setLabelling(stored.labelling);
    announceLabels();
    dispatchEvent(new Event("decided"));
    return true;
  } catch (error) {
    fill(failure, notice(`Not stored: ${/** @type {Error} */ (error).message}`));
    return false;
  } finally {
    sending.delete(request);
  }
}
