"""A generated export to try `softdhn profile` on. It describes no real person or paper."""

import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.data.tables.writing import write_csv
from softdhn.utils.outputs import Outputs
from softdhn.utils.yaml_files import read_yaml

EXPORT_FILE = "generated-export.csv"
TOPICS_FILE = "topics.csv"
JOURNAL = "Generated Ocean Letters"
GROUP_SIZE = 12  # authors who often write together
REFERENCES = 3  # of each paper
# The probability that a phrase or a reference is held to the paper's own topic.
ON_TOPIC_IN_TITLE = 0.8
ON_TOPIC_IN_ABSTRACT = 0.3
ON_TOPIC_IN_REFERENCES = 0.3


class Example(NamedTuple):
    """Papers in the columns of a Scopus export, and the true topic of each."""

    export: pd.DataFrame
    topics: pd.Series


def write_example(folder: Path, known: int = 60) -> list[Path]:
    """Writes the export, and the topics of `known` of its papers. Returns the two files."""
    outputs = Outputs(folder, [EXPORT_FILE, TOPICS_FILE])
    export, topics = generate()
    labels = pd.DataFrame({"hyperedge": export["EID"], "title": export["Title"], "topic": topics})
    with outputs.stage() as scratch:
        write_csv(export, scratch / EXPORT_FILE)
        write_csv(labels.sample(known, random_state=0), scratch / TOPICS_FILE)
    return [folder / EXPORT_FILE, folder / TOPICS_FILE]


def generate(authors: int = 600, papers: int = 1200) -> Example:
    """Groups of authors lean to a topic or two, and so do a paper's words and references."""
    writer = _TextWriter()
    people = [writer.person() for _ in range(authors)]
    teams, topics = _draw_teams_and_topics(authors, papers, len(writer.topics))
    citations: list[list[str]] = [[] for _ in writer.topics]  # of the papers so far, by topic
    rows = []
    for number, (team, topic) in enumerate(zip(teams, topics, strict=True), 1):
        title = writer.new_title(topic)
        sentences = writer.sentence_templates()
        cited_topics = [writer.mostly(topic, ON_TOPIC_IN_REFERENCES) for _ in range(REFERENCES)]
        abstract = " ".join(writer.fill(each, topic, ON_TOPIC_IN_ABSTRACT) for each in sentences)
        references = [writer.random.choice(citations[t]) for t in cited_topics if citations[t]]
        year = 2010 + 15 * (number - 1) // papers
        volume = year - 2009
        short_names = [f"{people[author][0]} {people[author][1][0]}." for author in team]
        full_names = [f"{', '.join(people[author])} ({author + 1})" for author in team]
        rows.append(
            {
                "Authors": "; ".join(short_names),
                "Author full names": "; ".join(full_names),
                "Author(s) ID": "; ".join(str(author + 1) for author in team),
                "Title": title,
                "Year": year,
                "Source title": JOURNAL,
                "Volume": volume,
                "Page start": number,
                "Abstract": abstract,
                "References": "; ".join(references),
                "EID": f"2-s2.0-{number:04}",
            }
        )
        citations[topic].append(
            f"{short_names[0]}, {title}, {JOURNAL}, {volume}, pp. {number}-{number + 1}, ({year})"
        )
    return Example(pd.DataFrame(rows), pd.Series(np.array(writer.topics)[topics]))


def _draw_teams_and_topics(
    authors: int, papers: int, topics: int
) -> tuple[list[list[int]], list[int]]:
    """Each paper's authors and its topic, by number."""
    draws = np.random.RandomState(0)  # its stream never changes
    groups = np.array_split(np.arange(authors), max(authors // GROUP_SIZE, 1))
    topic_sizes = np.linspace(1.5, 0.7, topics)
    interests = draws.dirichlet(0.2 * topic_sizes, len(groups))
    teams = []
    paper_topics = []
    for paper, group in enumerate(draws.randint(len(groups), size=papers)):
        seniority = 1 / np.arange(1, len(groups[group]) + 1) ** 1.3
        team = draws.choice(groups[group], draws.randint(2, 5), p=seniority / seniority.sum())
        guest = [paper] if paper < authors else []  # so that everyone has a paper
        teams.append(list(dict.fromkeys([*team.tolist(), *guest])))
        paper_topics.append(int(draws.choice(topics, p=interests[group])))
    return teams, paper_topics


class _TextWriter:
    """Draws names and sentences from words.yaml. Topics are by number."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        self._words = read_yaml(Path(__file__).with_name("words.yaml"))
        self.topics = list(self._words["topics"])
        self._titles: set[str] = set()

    def person(self) -> tuple[str, str]:
        surname = "".join(map(self.random.choice, self._words["surnames"].values()))
        return surname, self.random.choice(self._words["given_names"])

    def new_title(self, topic: int) -> str:
        title = ""
        while not title or title in self._titles:
            title = self.fill(self.random.choice(self._words["titles"]), topic, ON_TOPIC_IN_TITLE)
        self._titles.add(title)
        return title

    def sentence_templates(self) -> list[str]:
        """The sentence templates of one abstract, in their usual order."""
        templates = self._words["sentences"]
        return sorted(self.random.sample(templates, 4), key=templates.index)

    def mostly(self, topic: int, probability: float) -> int:
        """That topic with that probability, and otherwise any."""
        is_held = self.random.random() < probability
        return topic if is_held else self.random.randrange(len(self.topics))

    def fill(self, template: str, topic: int, on_topic: float) -> str:
        def phrase(kind: str) -> str:
            name = self.topics[self.mostly(topic, on_topic)]
            return self.random.choice(self._words["topics"][name][kind])

        text = template.format(
            place=self.random.choice(self._words["places"]),
            method=self.random.choice(self._words["methods"]),
            driver=self.random.choice(self._words["drivers"]),
            subject=phrase("subjects"),
            other=phrase("subjects"),
            measure=phrase("measures"),
        )
        return text[0].upper() + text[1:]
