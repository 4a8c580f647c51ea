// The user's topics in the live page: adding, describing, renaming and merging them.

import {
  address,
  button,
  card,
  fill,
  form,
  make,
  quietText,
  textBox,
  withSeparators,
} from "../../shared/dom.js";
import { counted } from "../../shared/words.js";
import { nouns, OTHER } from "../data.js";
import { untilViewEnds } from "../router.js";
import { allLabels } from "./answers.js";
import { onLabels } from "./list.js";
import { decide, labelling } from "./state.js";
import { labelHeading, progressCard } from "./status.js";
import { descriptionOf, offeredTopics, topicsIn } from "./topics.js";

export function namesView() {
  const list = make("ul", "rows");
  const aside = make("div", "stack");
  /** @param {boolean} [isForced] */
  function draw(isForced) {
    fill(aside, progressCard());
    if (!isForced && list.querySelector("form")) return; // one is being edited
    const given = allLabels().flatMap(({ topic }) => topicsIn(topic));
    const count = (/** @type {string} */ name) => given.filter((topic) => topic === name).length;
    fill(
      list,
      offeredTopics().map(({ name, number }) =>
        topicRow(name, number, count(name), () => draw(true)),
      ),
    );
  }
  onLabels(draw);
  return [
    labelHeading("names"),
    make(
      "div",
      "split labelling",
      make("div", "stack", card(`Your ${nouns.topic.many}`, list), addingCard()),
      aside,
    ),
  ];
}

/**
 * @param {string} name
 * @param {number} number
 * @param {number} count
 * @param {() => void} close
 */
function topicRow(name, number, count, close) {
  const labels = make(
    "a",
    { href: address("labels", [["topic", name]]) },
    counted(count, { one: "label", many: "labels" }),
  );
  const edit = Object.assign(button("Edit", open, "plain"), { ariaLabel: `Edit ${name}` });
  const row = make(
    "li",
    "entry",
    make("kbd", "", String(number)),
    make(
      "div",
      "",
      make("b", "", name),
      make("small", "", withSeparators([labels, descriptionOf(name)])),
    ),
    name !== OTHER && edit,
  );
  function open() {
    fill(row, topicEditor(name, close));
    row.querySelector("input")?.select();
  }
  return row;
}

/** @param {string} name @param {() => void} close */
function topicEditor(name, close) {
  const failure = make("div", { role: "alert" });
  const newName = textBox("Name", { value: name, required: true, maxLength: 200 });
  const description = textBox("Description, which helps the model", {
    value: descriptionOf(name),
    maxLength: 2000,
  });
  const others = offeredTopics().filter((topic) => topic.name !== name);
  const target = make(
    "select",
    { ariaLabel: "Merge into" },
    make("option", { value: "" }, "Or merge it into…"),
    others.map((topic) => make("option", { value: topic.name }, topic.name)),
  );
  const submit = make("button", "primary", "Save");
  target.onchange = () => {
    newName.disabled = description.disabled = Boolean(target.value);
    submit.textContent = target.value ? "Merge" : "Save";
  };
  async function save() {
    const into = target.value;
    const wanted = newName.value.trim();
    const text = description.value.trim();
    const isDescribed = text !== descriptionOf(name);
    if (into) return (await decide("merge", { topic: name, into }, failure)) && close();
    const edit = { topic: name, into: wanted, description: isDescribed ? text : null };
    if ((wanted === name && !isDescribed) || (await decide("rename", edit, failure))) close();
  }
  return form(
    "editor",
    save,
    newName,
    description,
    target,
    make("div", "buttons", submit, button("Cancel", close)),
    failure,
  );
}

function addingCard() {
  const failure = make("div", { role: "alert" });
  const lines = make("textarea", {
    rows: 4,
    required: true,
    ariaLabel: `New ${nouns.topic.many}, one a line`,
    placeholder: "Sea ice: its extent, thickness and drift\nCoral reefs",
  });
  const withEncoder = make("input", { type: "checkbox" });
  const offer = make("label", "option quiet", withEncoder, labelling.live?.encoderOffer);
  function drawOffer() {
    offer.hidden = !labelling.live?.encoderOffer;
  }
  drawOffer();
  withEncoder.checked = !offer.hidden;
  addEventListener("labels", drawOffer, untilViewEnds());
  async function add() {
    const wantsEncoder = withEncoder.checked && !offer.hidden;
    const details = { lines: lines.value, withEncoder: wantsEncoder };
    if (await decide("describe", details, failure)) lines.value = "";
  }
  return card(
    `Name ${nouns.topic.many}`,
    quietText(
      "One a line, with a description after a colon if you like. The model reads them, and gives profiles before the first label.",
    ),
    form(
      "editor",
      add,
      lines,
      offer,
      make("div", "buttons", make("button", "primary", "Add")),
      failure,
    ),
  );
}
