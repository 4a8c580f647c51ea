// In the live page: the topics and the best reviewers of a pasted paper. Nothing of it is stored,
// neither by the server nor in the address or the browser's storage.

import {
  address,
  card,
  fill,
  form,
  heading,
  longList,
  make,
  notice,
  quietText,
  textBox,
  withSeparators,
} from "../../shared/dom.js";
import { capitalise, formatNumber, percent } from "../../shared/words.js";
import { data, nouns, topicNamed } from "../data.js";
import { bar, barRow, colourClass, topicLink } from "../parts.js";
import { callServer } from "../server.js";

const NAMESAKES_SHOWN = 5;

/** Kept in memory only, so that Back from a reviewer's page finds it. */
const pasted = { title: "", abstract: "", authors: "" };
/** @type {PaperMatch | null} */
let lastMatch = null;
let keepsToRoster = true;
/** Counts the changes to the paper, so that a reply about an earlier one is not shown. */
let pastedVersion = 0;

export function newPaperView() {
  const results = make("div", "stack");
  const failure = make("div", { role: "alert" });
  const boxes = {
    title: textBox("Title", { maxLength: 1000 }),
    abstract: make("textarea", {
      placeholder: "Abstract",
      ariaLabel: "Abstract",
      rows: 10,
      maxLength: 20000,
      autocomplete: "off",
    }),
    // Not one line, nor of a bounded length: either would change a pasted byline.
    authors: make("textarea", {
      placeholder: "Authors, with their affiliations if you have them",
      ariaLabel: "Authors",
      rows: 3,
      autocomplete: "off",
    }),
  };
  for (const key of /** @type {(keyof typeof pasted)[]} */ (Object.keys(pasted))) {
    // Some browsers send what they check to a spelling service.
    Object.assign(boxes[key], {
      value: pasted[key],
      spellcheck: false,
      oninput: () => {
        pasted[key] = boxes[key].value;
        forget();
      },
    });
  }
  function forget() {
    pastedVersion++;
    lastMatch = null;
    fill(results);
    fill(failure);
  }
  const toRoster = make("input", { type: "checkbox", checked: keepsToRoster });
  toRoster.onchange = () => {
    keepsToRoster = toRoster.checked;
    forget();
  };
  const submit = make("button", "primary", "Find topics and reviewers");
  async function find() {
    forget();
    const version = pastedVersion;
    submit.disabled = true;
    fill(failure, quietText("Reading it…"));
    try {
      const reply = await callServer("match", { ...pasted, everyone: !keepsToRoster });
      if (version === pastedVersion) lastMatch = reply;
      fill(failure);
    } catch (error) {
      fill(failure, notice(capitalise(/** @type {Error} */ (error).message)));
    }
    submit.disabled = false;
    fill(results, lastMatch && matchCards(lastMatch));
    results.firstElementChild?.scrollIntoView({ block: "nearest" });
  }
  fill(results, lastMatch && matchCards(lastMatch));
  const entry = make(
    "section",
    "card",
    form(
      "editor",
      find,
      Object.values(boxes),
      data.roster && make("label", "", toRoster, " Keep to the roster"),
      make("div", "buttons", submit),
    ),
    failure,
  );
  return [
    heading(
      `A new ${nouns.paper.one}`,
      `Paste it to see its ${nouns.topic.many} and its best reviewers. Nothing of it is stored.`,
    ),
    make("div", "split even", entry, results),
  ];
}

/** @param {{id: string, name: string}} person */
const linkById = ({ id, name }) => make("a", { href: address("person", [["id", id]]) }, name);

/** @param {PaperMatch["authors"][number]} author */
function authorRow({ written, isSure, people }) {
  const links = withSeparators(people.slice(0, NAMESAKES_SHOWN).map(linkById), "; ");
  const more = people.length - NAMESAKES_SHOWN;
  const who = people.length
    ? [
        isSure ? "Recognised as " : "May be ",
        ...links,
        more > 0 && ` and ${formatNumber(more)} more`,
      ]
    : ["Not in this project"];
  return make("li", "", make("b", "", written), " ", make("small", "", who));
}

/** @param {PaperMatch["leftOut"][number]} person */
const leftOutRow = (person) =>
  make("li", "", linkById(person), " ", make("small", "", person.reason));

/** @param {PaperMatch} match */
function matchCards({
  topics: probabilities,
  reviewers,
  authors,
  leftOut,
  isChecked,
  isClose,
  notes,
}) {
  const rows = probabilities.map(([name, share]) => {
    const topic = topicNamed(name);
    return barRow(
      topic < 0 ? name : topicLink(topic),
      "",
      percent(share),
      bar(colourClass(topic), 0, share),
    );
  });
  /** @param {PaperMatch["reviewers"][number]} reviewer @param {number} rank */
  const row = ({ id, name, score, paper, title }, rank) =>
    make(
      "li",
      "entry",
      make("span", "place", formatNumber(rank + 1)),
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
      make("small", { className: "whole", title: "Affinity" }, formatNumber(score, 2)),
    );
  return [
    rows.length > 0 && card(capitalise(nouns.topic.many), make("ul", "rows", rows)),
    authors.length > 0 && card("Its authors", longList(authors, authorRow, 8)),
    card(
      "Best reviewers",
      !isChecked && notice("Authors are missing, so any of these people may be one. Add them all."),
      reviewers.length > 0 &&
        !isClose &&
        notice("Nobody is close to it. These are only the least far."),
      notes.map((note) => quietText(note)),
      reviewers.length > 0
        ? longList(reviewers, row, 8)
        : quietText("Nobody who is free of conflict is close to it."),
    ),
    leftOut.length > 0 && card("Left out for a conflict", longList(leftOut, leftOutRow, 8)),
  ];
}
