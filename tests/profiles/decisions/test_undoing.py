"""Undoing any set of decisions equals never having made them."""

import random
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

import softdhn
from softdhn.profiles.decisions.corrections import known_topic_rows, with_labels
from softdhn.profiles.decisions.log import Draft
from softdhn.profiles.decisions.state import Replay
from softdhn.profiles.project.run import Run
from tests.profiles.labelling import IDS, labels, run, topics_file

PAPERS = [f"p{number}" for number in range(6)]
EXPORTED = {"p0": "A", "p1": "B"}
NAMES = "ABCD"  # so few that they are used again and again


@pytest.fixture(scope="module")
def dataset():
    members = pd.DataFrame({"hyperedge": PAPERS, "vertex": list("xyzxyz")})
    topics = pd.DataFrame({"hyperedge": PAPERS, "topic": list(map(EXPORTED.get, PAPERS))})
    return softdhn.dataset_from_frames(members, hyperedges=topics)


@pytest.fixture
def project(dataset):
    return Run(dataset).log_inputs()


def topics_of(project):
    rows = known_topic_rows(with_labels(project.dataset, project.state()))
    return dict(zip(rows["hyperedge"], rows["topic"], strict=True))


class Step(NamedTuple):
    """A topic is pointed at, as the step that first named it and that name."""

    kind: str
    topics: list[tuple[int, str]]
    text: str  # a paper, a new name or a description


class Notebook:
    """What someone would have who took only some steps, with plain dictionaries and names."""

    def __init__(self, steps, undone):
        self.exported, self.labels, self.described = dict(EXPORTED), {}, {}
        self.names = {(0, name): name for name in EXPORTED.values()}
        self.merged = set()
        for number, step in steps.items():
            for topic in step.topics:
                self.names.setdefault(topic, topic[1])
            if number not in undone:
                self.take(step)

    @property
    def in_use(self):
        return {*self.exported.values(), *self.labels.values(), *self.described}

    def point_at(self, name, number):
        known = (t for t, own in self.names.items() if own == name and t not in self.merged)
        return next(known) if name in self.in_use else (number, name)

    def take(self, step):
        names = [self.names[topic] for topic in step.topics]
        if step.kind == "label":
            self.labels[step.text] = names[0]
        elif step.kind == "take back":
            self.labels.pop(step.text, None)
        elif step.kind == "describe":
            self.described[names[0]] = step.text
        elif step.topics[0] in self.merged:
            return  # there is no such topic
        elif step.kind == "merge" and names[0] != names[1]:
            self.move(*names, vanishing=names[0])
        elif step.kind == "rename" and step.text not in self.in_use | {names[0]}:
            self.move(names[0], step.text, vanishing=step.text)

    def move(self, old, new, vanishing):
        self.merged |= {topic for topic, name in self.names.items() if name == vanishing}
        for holders in (self.names, self.labels, self.exported):
            holders |= {key: new for key, name in holders.items() if name == old}
        described, self.described = self.described, {}
        for name, text in described.items():
            self.described.setdefault(new if name == old else name, text)


def take_a_random_step(project, notebook, chance):
    number, used = project.ledger.revision + 1, sorted(notebook.in_use)
    paper, name, old = chance.choice(PAPERS), chance.choice(NAMES), chance.choice(used)
    topic, other = notebook.point_at(name, number), notebook.point_at(old, number)
    kind = chance.choice(["label", "label", "take back", "describe", "move", "move", "move"])
    if kind == "describe":
        project.describe(name, text := f"text {number}")
        return Step(kind, [topic], text)
    if kind == "take back":
        project.take_back(paper)
        return Step(kind, [], paper)
    if kind == "label" or name == old:
        project.label(paper, name)
        return Step("label", [topic], paper)
    if name in used or chance.random() < 0.2:
        project.merge(old, name)
        return Step("merge", [other, topic], "")
    project.rename(old, name)
    return Step("rename", [other], name)


@pytest.mark.parametrize("seed", range(12))
def test_random_histories(project, seed):
    chance, steps = random.Random(seed), {}
    undone = {}  # by a step's number, the decision that undid it
    for _ in range(30):
        if steps and chance.random() < 0.35:
            number = chance.choice(list(steps))
            if number in undone:
                project.undo(undone.pop(number))
            else:
                undone[number] = project.undo(number).number
        else:
            step = take_a_random_step(project, Notebook(steps, undone), chance)
            steps[project.ledger.revision] = step
        expected, state = Notebook(steps, undone), project.state()
        exported = {paper: state.current_name(topic) for paper, topic in EXPORTED.items()}
        given = {paper: label.topics[0] for paper, label in state.labels.items()}
        assert (exported, given) == (expected.exported, expected.labels), (steps, undone)
        assert state.names == expected.described
        assert sorted(state.topics[:-1]) == sorted(expected.in_use)

    standing = [number for number in steps if number not in undone]
    for number in chance.sample(standing, len(standing)):
        project.undo(number)
    assert (topics_of(project), project.state().topics) == (EXPORTED, ["A", "B", "Other"])


@pytest.mark.parametrize("order", list(permutations(range(2))))
def test_a_merger_and_a_renaming_to_the_merged_name_are_undone_in_either_order(project, order):
    project.label("p2", "A")
    made = [project.merge("A", "B"), project.rename("B", "A")]
    project.label("p3", "A")
    for place in order:
        project.undo(made[place].number)
    assert topics_of(project) == {"p0": "A", "p1": "B", "p2": "A", "p3": "B"}


def test_a_renaming_to_a_name_that_is_back_in_use_mixes_nothing_and_says_so(project):
    merger, renaming = project.merge("A", "B"), project.rename("B", "A")
    project.undo(merger.number)
    assert topics_of(project) == EXPORTED
    assert "no effect" in project.history().set_index("number")["what"][renaming.number]


def test_a_log_of_format_1_has_its_names_taken_for_topics(project):
    """There, the undo of a renaming was a renaming back."""
    paper = project.ledger.index.paper
    project.ledger.log.append(
        [
            Draft("merge", {"topics": ["A"], "into": "B"}),
            Draft("rename", {"topics": ["B"], "into": "A"}),
            Draft("rename", {"topics": ["A"], "into": "B", "undoes": [3]}),
            Draft("undo", {"undoes": [2]}),
            Draft("rename", {"topics": ["B"], "into": "Bogs"}),
            Draft("label", {"topics": ["Bogs"], "replaced": []}, paper("p2")),
        ],
        "an earlier release",
    )
    assert topics_of(project) == {"p0": "A", "p1": "Bogs", "p2": "Bogs"}
    project.undo(6)
    assert topics_of(project) == {"p0": "A", "p1": "B", "p2": "B"}


def test_a_files_row_keeps_its_own_topic_when_the_merger_is_undone(unfitted):
    run(topics_file("one.csv", {0: "A", 1: "B"}))
    project = softdhn.Project.open("out")
    merger = project.merge("A", "B")
    run(topics_file("two.csv", {2: "A"}))
    assert labels() == {0: "B", 1: "B", 2: "B"}
    project.undo(merger.number)
    assert labels() == {0: "A", 1: "B", 2: "A"}


def test_a_later_list_of_names_does_not_keep_an_undone_name(unfitted):
    run(names=["Ice"], encoder="none")
    project = softdhn.Project.open("out")
    kelp = project.describe("Kelp", "Forests")
    run(names=["Ice", "Reefs"])
    project.undo(kelp.number)
    assert project.state().names == {"Ice": "", "Reefs": ""}


def test_an_edit_of_an_older_view_means_the_topics_that_it_shows(unfitted):
    view = run(topics_file("topics.csv", {0: "A", 1: "B", 2: "B"})).files["known_topics.csv"]
    project = softdhn.Project.open("out")
    for old, new in ("AT", "BA", "TB"):
        project.rename(old, new)
    rows = pd.read_csv(view, dtype=str)
    rows.loc[rows["hyperedge"] == IDS[2], "topic"] = "A"
    rows.to_csv(view, index=False)
    run()
    assert labels() == {0: "B", 1: "A", 2: "B"}


def people_of(project):
    members = project.dataset.memberships
    return sorted(sorted(own) for _, own in members["hyperedge"].groupby(members["vertex"]))


def test_a_later_join_does_not_keep_an_undone_one(project):
    first = project.join("x", "y")
    project.join(project.dataset.vertices[0], "z")
    assert people_of(project) == [[0, 1, 2, 3, 4, 5]]
    project.undo(first.number)
    assert people_of(project) == [[0, 2, 3, 5], [1, 4]]


def test_an_edit_of_a_people_file_is_one_action(dataset, unfitted):
    file = Path("people.csv")
    for row in ("x,y", "x,z"):
        file.write_text(f"person,other\n{row}\n")
        run(source=dataset, people=file)
    project = softdhn.Project.open("out")
    assert people_of(project) == [[0, 2, 3, 5], [1, 4]]
    project.undo()
    assert people_of(project) == [[0, 1, 3, 4], [2, 5]]


def test_a_state_that_is_extended_equals_the_replayed_log_and_then_stays_as_it_is(project):
    chance, steps, states = random.Random(0), {}, []
    for _ in range(30):
        step = take_a_random_step(project, Notebook(steps, {}), chance)
        steps[project.ledger.revision] = step
        states.append(project.state())
    decisions = project.ledger.log.decisions()
    for state in states:
        assert state == Replay(decisions[: state.revision], project.ledger.index).state
