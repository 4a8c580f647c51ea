"""Random sequences of what users do to a project, beside a plain dictionary of what they meant.

The papers are generated. Each has its number in its abstract, which no matching reads.
"""

import random
import re
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import softdhn
from tests.profiles.labelling import PAPERS, read

COUNT = 16
EDITORIALS, PARTS, TWINS = (0, 1), (2, 3), (4, 5)  # twins differ only in their DOIs


class Export(NamedTuple):
    dataset: object
    ids: dict[int, str]  # by the paper's number, as are the titles
    titles: dict[int, str]


class Step(NamedTuple):
    """`act` may be done again, as after a crash. `meant` is the user's view once it is done."""

    name: str
    act: Callable[[], object]
    meant: dict[int, str]


@cache
def export(seed):
    """Some of the papers, in any order and case, with or without their DOIs and EIDs."""
    chance = random.Random(seed)
    rows = PAPERS[:COUNT][["Authors", "Title", "Year", "EID"]].copy()
    rows["Abstract"] = [f"Number {number}." for number in range(COUNT)]
    rows["DOI"] = [f"10.5555/p{number}" for number in range(COUNT)]
    rows.loc[list(EDITORIALS), "Title"] = "Editorial"
    rows.loc[list(EDITORIALS), "Authors"] = ["Varn A.; Sella B.", "Ruvo C."]
    for (one, other), ends in ((PARTS, (", Part I", ", Part II")), (TWINS, ("", ""))):
        rows.loc[other, ["Authors", "Year"]] = rows.loc[one, ["Authors", "Year"]]
        rows.loc[[one, other], "Title"] = [rows.loc[one, "Title"] + end for end in ends]
    for column in ("DOI", "EID"):
        share = chance.choice([0, 0.5, 1])
        lost = [n for n in range(COUNT) if chance.random() < share and n not in TWINS]
        rows.loc[lost, column] = None
    rows["Title"] = rows["Title"].map(chance.choice([str, str.upper, str.title]))
    rows = rows.loc[chance.sample(range(COUNT), chance.randint(11, COUNT))]
    if chance.random() < 0.25:
        # Under a user's own numbers, an "Editorial" rightly waits: it may be that author's next.
        form, unclear = ("{}", (*TWINS, *EDITORIALS)) if seed % 2 else ("row 1.{}", TWINS)
        dataset = _numbered_anew(rows.drop(list(unclear), errors="ignore"), form)
    else:
        rows.to_csv("export.csv", index=False)
        dataset = softdhn.import_bibliography("export.csv")
    numbers = _numbers(dataset)
    return Export(
        dataset,
        dict(zip(numbers, dataset.hyperedges, strict=True)),
        dict(zip(numbers, dataset.hyperedge_names, strict=True)),
    )


def _numbered_anew(rows, form):
    rows = rows.assign(hyperedge=[form.format(place) for place in range(len(rows))])
    members = rows.assign(vertex=rows["Authors"].str.split("; ")).explode("vertex")
    papers = rows.rename(columns={"Title": "name", "Abstract": "text"})
    return softdhn.dataset_from_frames(
        members[["hyperedge", "vertex"]], hyperedges=papers[["hyperedge", "name", "text"]]
    )


def _numbers(dataset):
    return [int(re.search(r"Number (\d+)", text)[1]) for text in dataset.hyperedge_attributes.text]


class User:
    """Works in `folder`, with exports that are drawn from `exports` different ones."""

    def __init__(self, seed, folder, exports):
        self.chance, self.exports = random.Random(seed), exports
        self.folder, self.out = Path(folder), Path(folder, "out")
        self.folder.mkdir()
        self.export = export(self.chance.randrange(exports))
        self.meant, self.files, self.made = {}, {}, 0
        self.undoable = None  # what was meant before the last step, if that was one decision
        self._run(self.export, [])

    def draw(self):
        """Prepares the files of a random step."""
        steps = [self.label, self.new_file, self.new_export, self.new_export, self.form]
        steps += [self.take_back, self.edit_view, self.rename] * bool(self._labelled())
        steps += [self.old_command, self.edit_file] * bool(self.files)
        steps += [self.undo] * 3 * (self.undoable is not None)
        return self.chance.choice(steps)()

    def done(self, step):
        is_one_decision = step.name in ("label", "take back", "new file")
        self.undoable, self.meant = self.meant if is_one_decision else None, step.meant

    def holds(self, meant):
        """Whether the project has just these labels, on the papers that it has now."""
        project = softdhn.Project.open(self.out)
        numbers = dict(zip(project.dataset.hyperedges, _numbers(project.dataset), strict=True))
        found = {numbers[own]: label.topics for own, label in project.state().labels.items()}
        return found == {n: (topic,) for n, topic in meant.items() if n in numbers.values()}

    def label(self, among=None):
        number, topic = self._some(1, among)[0], self.chance.choice("ABC")
        act = self._decision("label", self.export.ids[number], topic)
        return Step("label", act, self.meant | {number: topic})

    def take_back(self):
        number = self.chance.choice(self._labelled())
        act = self._decision("take_back", self.export.ids[number])
        return Step("take back", act, _without(self.meant, number))

    def rename(self):
        old, new = self.meant[self.chance.choice(self._labelled())], self._fresh("Topic")
        meant = {number: new if topic == old else topic for number, topic in self.meant.items()}
        return Step("rename", self._decision("rename", old, new), meant)

    def undo(self):
        return Step("undo", self._decision("undo"), self.undoable)

    def new_file(self, among=None):
        """Its topics are new, as a table that repeats an earlier one is a copy of it."""
        name, by_title = self._fresh("file") + ".csv", self.chance.random() < 0.4
        self.files[name] = {}
        for number in self._some(self.chance.randint(1, 4), among):
            is_told_by_title = by_title and number not in (*EDITORIALS, *TWINS)
            own = "" if is_told_by_title else self.export.ids[number]
            self.files[name][number] = [own, self.export.titles[number], self._fresh("Topic")]
        meant = self.meant | {number: row[2] for number, row in self.files[name].items()}
        return Step("new file", self._command(self._saved(name)), meant)

    def edit_file(self):
        name = self.chance.choice(list(self.files))
        number = self.chance.choice(list(self.files[name]))
        self.files[name][number][2] = topic = self._fresh("Topic")
        return Step("edit file", self._command(self._saved(name)), self.meant | {number: topic})

    def old_command(self):
        name = self.chance.choice(list(self.files))
        return Step("old command", self._command(self.folder / name), self.meant)

    def new_export(self):
        self.export = export(self.chance.randrange(self.exports))
        files = self.chance.sample(list(self.files), min(len(self.files), 1))
        return Step("new export", self._command(*map(self.folder.joinpath, files)), self.meant)

    def form(self):
        """It is filled in, and the next run may bring a new export."""
        if not (path := self._run(self.export, []).files.get("to_label.csv")):
            return self.label()
        rows, topic = read(path), self._fresh("Topic")
        rows.loc[0, "topic"] = topic
        rows.sample(frac=1, random_state=0).to_csv(path, index=False)
        meant = self.meant | {self._number(rows.loc[0, "hyperedge"]): topic}
        return self.new_export()._replace(name="form", meant=meant)

    def edit_view(self):
        """A row of known_topics.csv is deleted or corrected."""
        path = self._run(self.export, []).files["known_topics.csv"]
        rows, number = read(path), self.chance.choice(self._labelled())
        is_own = (rows["hyperedge"] == self.export.ids[number]) & (
            rows["topic"] == self.meant[number]
        )
        if self.chance.random() < 0.5:
            rows, meant = rows[~is_own], _without(self.meant, number)
        else:
            rows.loc[is_own, "topic"] = topic = self._fresh("Topic")
            meant = self.meant | {number: topic}
        rows.to_csv(path, index=False)
        return self.new_export()._replace(name="edit view", meant=meant)

    def _decision(self, method, *arguments):
        key = self._fresh("key")
        return lambda: getattr(softdhn.Project.open(self.out), method)(*arguments, key=key)

    def _command(self, *files):
        return partial(self._run, self.export, list(files))

    def _run(self, export, files):
        with warnings.catch_warnings(action="ignore"):
            return softdhn.profile(export.dataset, files, out=self.out, suggest=3)

    def _saved(self, name):
        rows = pd.DataFrame(self.files[name].values(), columns=["hyperedge", "title", "topic"])
        rows.to_csv(self.folder / name, index=False)
        return self.folder / name

    def _some(self, count, among):
        present = [number for number in self.export.ids if among is None or number in among]
        return self.chance.sample(present, min(count, len(present)))

    def _labelled(self):
        return [number for number in self.meant if number in self.export.ids]

    def _number(self, hyperedge):
        return next(number for number, own in self.export.ids.items() if own == hyperedge)

    def _fresh(self, word):
        self.made += 1
        return f"{word} {self.made}"


def _without(meant, number):
    return {each: topic for each, topic in meant.items() if each != number}
