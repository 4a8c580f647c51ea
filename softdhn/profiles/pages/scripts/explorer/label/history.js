// Every decision in the project's log, each of which can be undone.

import { button, card, fill, longList, make, quietText, withSeparators } from "../../shared/dom.js";
import { formatNumber } from "../../shared/words.js";
import { callServer } from "../server.js";
import { onLabels } from "./list.js";
import { announceLabels, decide, labelling } from "./state.js";
import { labelHeading } from "./status.js";

export function historyView() {
  const list = make("div");
  const failure = make("div", { role: "alert" });
  let shownRevision = -1;
  /** @param {Decision} decision */
  function row({ number, time, source, what, title, isUndone, canUndo }) {
    const when = new Date(time).toLocaleString("en-GB", {
      dateStyle: "medium",
      timeStyle: "short",
    });
    const undo = button("Undo", () => decide("undo", { number }, failure), "plain");
    return make(
      "li",
      "entry",
      make("span", "place", formatNumber(number)),
      make(
        "div",
        "",
        make(isUndone ? "s" : "span", "", withSeparators([make("b", "", what), title])),
        make("small", "", withSeparators([when, source, isUndone && "undone"])),
      ),
      canUndo && Object.assign(undo, { ariaLabel: `Undo decision ${number}` }),
    );
  }
  /** @type {Decision[] | null} */
  let decisions = null;
  onLabels(() => {
    if (decisions)
      fill(
        list,
        decisions.length
          ? longList(decisions, row, 50)
          : quietText("Nothing has been decided yet."),
      );
    if (shownRevision === labelling.revision) return;
    shownRevision = labelling.revision;
    callServer("history").then(
      (answered) => {
        decisions = answered;
        announceLabels();
      },
      () => (shownRevision = -1), // the top of the page says why
    );
  });
  return [labelHeading("history"), card("Decisions, the newest first", failure, list)];
}
