"""A generated export to try `softdhn profile` on. It describes no real person or paper."""

import random
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from softdhn.data.tables.writing import write_csv
from softdhn.utils.outputs import Outputs
from softdhn.utils.yaml_files import read_yaml

EXPORT, TOPICS = "generated-export.csv", "topics.csv"
GROUP_SIZE = 12  # authors who often write together
REFERENCES = 3
# The chance that a phrase or a reference is held to the paper's own topic.
IN_TITLE, IN_ABSTRACT, IN_REFERENCE = 0.8, 0.3, 0.3


class Example(NamedTuple):
    """Papers in the columns of a Scopus export, and the true topic of each."""

    export: pd.DataFrame
    topics: pd.Series


def write_example(folder: Path, known: int = 60) -> list[Path]:
    """The export, and the topics of `known` of its papers."""
    outputs = Outputs(folder, [EXPORT, TOPICS])
    export, topics = generate()
    rows = {"hyperedge": export["EID"], "title": export["Title"], "topic": topics}
    with outputs.stage() as scratch:
        write_csv(export, scratch / EXPORT)
        write_csv(pd.DataFrame(rows).sample(known, random_state=0), scratch / TOPICS)
    return [folder / EXPORT, folder / TOPICS]


def generate(authors: int = 600, papers: int = 1200) -> Example:
    """Groups of authors lean to a topic or two, and so do a paper's words and references."""
    words = read_yaml(Path(__file__).with_name("words.yaml"))
    chance, names = random.Random(0), list(words["topics"])
    people = [_person(words, chance) for _ in range(authors)]
    teams, topics = _teams_and_topics(authors, papers, len(names))
    earlier: list[list[str]] = [[] for _ in names]  # as they are cited, by topic
    rows, taken = [], set()
    for number, (team, topic) in enumerate(zip(teams, topics, strict=True)):
        title = ""
        while not title or title in taken:
            title = _filled(chance.choice(words["titles"]), words, topic, IN_TITLE, chance)
        taken.add(title)
        sentences = sorted(chance.sample(words["sentences"], 4), key=words["sentences"].index)
        year = 2010 + 15 * number // papers
        short = [f"{people[author][0]} {people[author][1][0]}." for author in team]
        shelves = [
            earlier[_mostly(topic, len(names), IN_REFERENCE, chance)] for _ in range(REFERENCES)
        ]
        rows.append(
            {
                "Authors": "; ".join(short),
                "Author full names": "; ".join(f"{', '.join(people[a])} ({a + 1})" for a in team),
                "Author(s) ID": "; ".join(str(author + 1) for author in team),
                "Title": title,
                "Year": year,
                "Source title": "Generated Ocean Letters",
                "Volume": year - 2009,
                "Page start": number + 1,
                "Abstract": " ".join(
                    _filled(s, words, topic, IN_ABSTRACT, chance) for s in sentences
                ),
                "References": "; ".join(chance.choice(shelf) for shelf in shelves if shelf),
                "EID": f"2-s2.0-{number + 1:04}",
            }
        )
        earlier[topic].append(
            f"{short[0]}, {title}, Generated Ocean Letters, {year - 2009}, "
            f"pp. {number + 1}-{number + 2}, ({year})"
        )
    return Example(pd.DataFrame(rows), pd.Series(np.array(names)[topics]))


def _teams_and_topics(authors: int, papers: int, topics: int) -> tuple[list[list[int]], list[int]]:
    draws = np.random.RandomState(0)  # its stream never changes
    groups = np.array_split(np.arange(authors), max(authors // GROUP_SIZE, 1))
    sizes = np.linspace(1.5, 0.7, topics)
    interests = draws.dirichlet(0.2 * sizes, len(groups))
    teams, chosen = [], []
    for paper, own in enumerate(draws.randint(len(groups), size=papers)):
        seniority = 1 / np.arange(1, len(groups[own]) + 1) ** 1.3
        team = draws.choice(groups[own], draws.randint(2, 5), p=seniority / seniority.sum())
        guest = [paper] if paper < authors else []  # so that everyone has a paper
        teams.append(list(dict.fromkeys([*team.tolist(), *guest])))
        chosen.append(int(draws.choice(topics, p=interests[own])))
    return teams, chosen


def _person(words: dict[str, Any], chance: random.Random) -> tuple[str, str]:
    surname = "".join(map(chance.choice, words["surnames"].values()))
    return surname, chance.choice(words["given_names"])


def _mostly(own: int, count: int, share: float, chance: random.Random) -> int:
    return own if chance.random() < share else chance.randrange(count)


def _filled(
    template: str, words: dict[str, Any], topic: int, share: float, chance: random.Random
) -> str:
    vocabularies = list(words["topics"].values())

    def phrase(kind: str) -> str:
        return chance.choice(vocabularies[_mostly(topic, len(vocabularies), share, chance)][kind])

    general = {kind: chance.choice(words[f"{kind}s"]) for kind in ("place", "method", "driver")}
    text = template.format(
        subject=phrase("subjects"), other=phrase("subjects"), measure=phrase("measures"), **general
    )
    return text[0].upper() + text[1:]
