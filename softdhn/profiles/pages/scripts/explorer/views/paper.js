// One paper: its topics, its authors and their places.

import {
  card,
  heading,
  longList,
  make,
  onwardLink,
  quietText,
  twoColumns,
  withSeparators,
} from "../../shared/dom.js";
import { capitalise, percent } from "../../shared/words.js";
import { data, nouns, papers, WHOLE } from "../data.js";
import { labelOf } from "../label/answers.js";
import { labelAddress } from "../label/list.js";
import { heldAnswer } from "../label/outbox.js";
import { fetchQuestion, questionOn } from "../label/queue.js";
import { canLabel } from "../label/state.js";
import { bar, barRow, colourClass, doiLink, notFound, PLACE_KINDS, topicLink } from "../parts.js";
import { personRow, placeRow } from "../rows.js";

/** @param {URLSearchParams} query */
export function paperView(query) {
  const id = query.get("id") ?? "";
  const paper = papers.ids.indexOf(id);
  if (paper < 0) return notFound(nouns.paper.one, id);
  const facts = [
    String(papers.years[paper] || ""),
    papers.venues[paper],
    doiLink(id) || `id ${id}`,
  ];
  const places = PLACE_KINDS.map((kind) => {
    const own = data[kind]?.ofPapers[paper] ?? [];
    return (
      own.length > 0 &&
      card(
        capitalise(kind),
        longList(own, (place) => placeRow(kind, place), 8),
      )
    );
  });
  const authors =
    papers.people[paper].length > 0 &&
    card(
      capitalise(nouns.person.many),
      longList(papers.people[paper], (person) => personRow(person), 12),
    );
  const title = heading(papers.titles[paper], withSeparators(facts));
  title.className = "of-paper";
  return [title, twoColumns([topicsOfPaper(paper), abstractCard(id)], [authors, ...places])];
}

/** @param {number} paper */
function topicsOfPaper(paper) {
  const id = papers.ids[paper];
  const isKnown = papers.known[paper];
  const shown = papers.topics[paper].filter(([, share], index) => !index || share / WHOLE >= 0.01);
  /** @param {Guess} guess */
  const row = ([topic, share]) =>
    barRow(
      topicLink(topic),
      "",
      percent(share / WHOLE),
      bar(colourClass(topic), isKnown ? share / WHOLE : 0, share / WHOLE),
    );
  const label = canLabel() ? labelOf(id) : "";
  const isNew = canLabel() && Boolean(heldAnswer("label", id));
  return (
    (shown.length > 0 || canLabel()) &&
    card(
      capitalise(nouns.topic.one),
      shown.length > 0 && [
        quietText(isKnown ? "Known." : `Inferred: the chance of each ${nouns.topic.one}.`),
        longList(shown, row, 5),
      ],
      (isNew || (label && !shown.length)) &&
        quietText(label ? `You labelled it “${label}”.` : "You took its label back."),
      canLabel() && onwardLink(labelAddress(id), label || isKnown ? "Correct it" : "Label it"),
    )
  );
}

/**
 * Only the live page has abstracts.
 * @param {string} id
 */
function abstractCard(id) {
  const text = make("p");
  const shown = Object.assign(card("Abstract", text), { hidden: true });
  function draw() {
    text.textContent = questionOn(id)?.text ?? "";
    shown.hidden = !text.textContent;
  }
  if (canLabel()) fetchQuestion(id).then(draw);
  return shown;
}
