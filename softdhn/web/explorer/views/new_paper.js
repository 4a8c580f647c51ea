// In the live page: the topics and the best reviewers of a pasted paper. Nothing of it is stored,
// neither by the server nor in the address or the browser's storage.

import { address, fill, form, longList, make, textBox } from "../../shared/dom.js";
import { card, heading, notice, quiet } from "../../shared/layout.js";
import { capital, figure, percent } from "../../shared/words.js";
import { nouns, topicNamed } from "../data.js";
import { bar, measure, tint, topicLink } from "../parts.js";
import { ask } from "../server.js";

/** Kept in memory only, so that Back from a reviewer's page finds it. */
const pasted = { title: "", abstract: "", authors: "" };
/** @type {PaperMatch | null} */
let lastMatch = null;

export function newPaperView() {
  const [results, failure] = [make("div", "stack"), make("div", { role: "alert" })];
  const boxes = {
    title: textBox("Title", { maxLength: 1000 }),
    abstract: make("textarea", {
      placeholder: "Abstract",
      ariaLabel: "Abstract",
      rows: 10,
      maxLength: 20000,
      autocomplete: "off",
    }),
    authors: textBox("Authors, with semicolons between them (optional)", { maxLength: 5000 }),
  };
  for (const key of /** @type {(keyof typeof pasted)[]} */ (Object.keys(pasted))) {
    // Some browsers send what they check to a spelling service.
    Object.assign(boxes[key], {
      value: pasted[key],
      spellcheck: false,
      oninput: () => (pasted[key] = boxes[key].value),
    });
  }
  const submit = make("button", "primary", "Find topics and reviewers");
  async function find() {
    submit.disabled = true;
    fill(failure, quiet("Reading it…"));
    try {
      lastMatch = await ask("match", pasted);
      fill(failure);
    } catch (error) {
      lastMatch = null;
      fill(failure, notice(capital(/** @type {Error} */ (error).message)));
    }
    submit.disabled = false;
    fill(results, lastMatch && matchCards(lastMatch));
    results.firstElementChild?.scrollIntoView({ block: "nearest" });
  }
  fill(results, lastMatch && matchCards(lastMatch));
  const entry = make(
    "section",
    "card",
    form("editor", find, Object.values(boxes), make("div", "buttons", submit)),
    failure,
  );
  return [
    heading(
      `A new ${nouns.paper[0]}`,
      `Paste it to see its ${nouns.topic[1]} and its best reviewers. Nothing of it is stored.`,
    ),
    make("div", "split even", entry, results),
  ];
}

/** @param {PaperMatch} match */
function matchCards({ topics: chances, reviewers, notes }) {
  const rows = chances.map(([name, share]) => {
    const topic = topicNamed(name);
    return measure(
      topic < 0 ? name : topicLink(topic),
      "",
      percent(share),
      bar(tint(topic), 0, share),
    );
  });
  /** @param {PaperMatch["reviewers"][number]} reviewer @param {number} rank */
  const row = ({ id, name, score, paper, title }, rank) =>
    make(
      "li",
      "entry",
      make("span", "place", figure(rank + 1)),
      make(
        "div",
        "",
        make("a", { href: address("person", [["id", id]]) }, make("b", "", name)),
        title &&
          make(
            "small",
            "",
            "Nearest: ",
            make("a", { href: address("paper", [["id", paper]]) }, title),
          ),
      ),
      make("small", { className: "whole", title: "Affinity" }, figure(score, 2)),
    );
  return [
    rows.length > 0 && card(capital(nouns.topic[1]), make("ul", "rows", rows)),
    card(
      "Best reviewers",
      notes.map((note) => quiet(note)),
      longList(reviewers, row, 8),
    ),
  ];
}
