// One paper: its topics, its authors and their places.

import { longList, make } from "../../shared/dom.js";
import { card, heading, onward, quiet, separated, twoColumns } from "../../shared/layout.js";
import { capital, percent } from "../../shared/words.js";
import { data, nouns, papers, WHOLE } from "../data.js";
import { labelOf } from "../label/answers.js";
import { labelAddress } from "../label/list.js";
import { heldAnswer } from "../label/outbox.js";
import { fetchQuestion, questionOn } from "../label/queue.js";
import { canLabel } from "../label/state.js";
import { bar, doiLink, measure, notFound, PLACE_KINDS, tint, topicLink } from "../parts.js";
import { personRow, placeRow } from "../rows.js";

/** @param {URLSearchParams} query */
export function paperView(query) {
  const id = query.get("id") ?? "";
  const paper = papers.ids.indexOf(id);
  if (paper < 0) return notFound(nouns.paper[0], id);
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
        capital(kind),
        longList(own, (place) => placeRow(kind, place), 8),
      )
    );
  });
  const authors =
    papers.people[paper].length > 0 &&
    card(
      capital(nouns.person[1]),
      longList(papers.people[paper], (person) => personRow(person), 12),
    );
  const title = heading(papers.titles[paper], separated(facts));
  title.className = "of-paper";
  return [title, twoColumns([topicsOfPaper(paper), abstractCard(id)], [authors, ...places])];
}

/** @param {number} paper */
function topicsOfPaper(paper) {
  const [id, isKnown] = [papers.ids[paper], papers.known[paper]];
  const shown = papers.topics[paper].filter(([, share], place) => !place || share / WHOLE >= 0.01);
  /** @param {Guess} guess */
  const row = ([topic, share]) =>
    measure(
      topicLink(topic),
      "",
      percent(share / WHOLE),
      bar(tint(topic), isKnown ? share / WHOLE : 0, share / WHOLE),
    );
  const label = canLabel() ? labelOf(id) : "";
  const isNew = canLabel() && Boolean(heldAnswer("label", id));
  return (
    (shown.length > 0 || canLabel()) &&
    card(
      capital(nouns.topic[0]),
      shown.length > 0 && [
        quiet(isKnown ? "Known." : `Inferred: the chance of each ${nouns.topic[0]}.`),
        longList(shown, row, 5),
      ],
      (isNew || (label && !shown.length)) &&
        quiet(label ? `You labelled it “${label}”.` : "You took its label back."),
      canLabel() && onward(labelAddress(id), label || isKnown ? "Correct it" : "Label it"),
    )
  );
}

/** Only the live page has abstracts. @param {string} id */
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
