// A box in which one chooses among people or institutions by name.

import { fill, longList, make, textBox } from "../shared/dom.js";
import { counted } from "../shared/words.js";
import { data, people } from "./data.js";
import { activityInWords, personDetails } from "./rows.js";
import { peopleIndex, placeIndexes, search } from "./search.js";

/**
 * @param {string} label
 * @param {(typed: string) => number[]} find
 * @param {(found: number) => [name: string, particulars: string]} labelsOf
 * @param {(found: number) => void} choose
 */
export function picker(label, find, labelsOf, choose) {
  const matches = make("div", "matches");
  const status = make("small", { ariaLive: "polite" });
  const box = textBox("Type a name", { type: "search", ariaLabel: label });
  /** @param {number} found */
  function row(found) {
    const [name, more] = labelsOf(found);
    const onclick = () => {
      box.value = "";
      draw();
      box.focus();
      choose(found);
    };
    return make(
      "li",
      "",
      make("button", { type: "button", onclick }, name, make("small", "", more)),
    );
  }
  function draw() {
    const typed = box.value.trim();
    const found = typed ? find(typed) : [];
    fill(
      status,
      typed &&
        (found.length
          ? counted(found.length, { one: "match", many: "matches" })
          : `No name matches “${typed}”.`),
    );
    fill(matches, found.length > 0 && longList(found, row, 50));
  }
  box.oninput = draw;
  box.onkeydown = (event) => {
    if (event.key === "ArrowDown") matches.querySelector("button")?.focus();
    if (event.key !== "Enter") return;
    // Of several, none is taken unseen.
    const [first, second] = matches.querySelectorAll("li button");
    /** @type {HTMLElement | undefined} */ (first)?.[second ? "focus" : "click"]();
    event.preventDefault();
  };
  return [box, status, matches];
}

/**
 * @param {string} label
 * @param {(person: number) => boolean} isOffered
 * @param {(person: number) => void} choose
 */
export const personPicker = (label, isOffered, choose) =>
  picker(
    label,
    (typed) => search(peopleIndex(), typed).found.filter(isOffered),
    (person) => [people.names[person], personDetails(person)],
    choose,
  );

/**
 * @param {string} label
 * @param {(place: number) => boolean} isOffered
 * @param {(place: number) => void} choose
 */
export function institutionPicker(label, isOffered, choose) {
  const { names, counts, countries } = /** @type {Places} */ (data.institutions);
  return picker(
    label,
    (typed) => search(placeIndexes().institutions, typed).found.filter(isOffered),
    (place) => [
      names[place],
      [activityInWords(counts[place]), countries[place]].filter(Boolean).join(" · "),
    ],
    choose,
  );
}
