"""A generated conference, whose conflicts are known. Every name in it is invented."""

from typing import NamedTuple

import pandas as pd

import softdhn

FIELDS = [
    "sea ice floe thickness melt ponds arctic",
    "coral reef bleaching symbiont larvae tropical",
    "basalt magma eruption volcano crust lava",
]


class Person(NamedTuple):
    given: str
    surname: str
    place: str

    @property
    def name(self):
        return f"{self.given} {self.surname}"

    @property
    def email(self):
        return f"u{sum(map(ord, self.name))}@{self.place.lower()}.example"

    @property
    def affiliation(self):
        return f"{self.place} University"

    @property
    def profile(self):
        return f"~{self.given}_{self.surname}1"


def _people(text):
    return [Person(*line.split()) for line in text.split(",")]


# The last has no paper in the project.
COMMITTEE = _people(
    "Tamsin Orlo Tarn, Halvard Quist Ossel, Ines Dray Lusk, Petra Venn Varn, Rune Sella Ennor,"
    "Mara Quill Eskdale, Odile Pike Fuego, Nils Haldor Nordvik, Lena Varga Sudmar, Ivo Brekk Corra"
)
OUTSIDERS = _people(
    "Mira Felk Drumm, Odo Brant Weir, Sif Amdal Skarv, Yara Noll Keld, Uma Senn Palma,"
    "Egil Torv Oldham, Dagny Rusk Ulmer, Cyril Marsh Vell, Zora Lindt Harrow, Bram Ketel Imber,"
    "Fenna Joost Jarrow, Gideon Wray Marlow"
)
MEMBERS = {person: str(700 + number) for number, person in enumerate(COMMITTEE)}
AUTHORS = {paper: [person] for paper, person in enumerate(OUTSIDERS, 1)}
AUTHORS[1] = [*AUTHORS[1], COMMITTEE[0]]
AUTHORS[2] = [AUTHORS[2][0]._replace(place="Ossel")]
# Only an address shows where this author is.
HIDDEN_EMAIL = {AUTHORS[3][0]: "sa@geo.lusk.example"}
DECLARED = [(4, COMMITTEE[3]), (5, COMMITTEE[4])]
BID_CONFLICT = (6, COMMITTEE[5])
CONFLICTS = {(1, COMMITTEE[0]), (2, COMMITTEE[1]), (3, COMMITTEE[2]), *DECLARED, BID_CONFLICT}
YES = (7, COMMITTEE[-1])
WITHDRAWN = 12
PAPERS = range(1, WITHDRAWN)


def title(paper):
    words = FIELDS[(paper - 1) % 3].split()
    return f"{words[paper % 5].title()} and {words[-1]}, part {paper}"


def abstract(paper):
    return FIELDS[(paper - 1) % 3]


def email(person):
    return HIDDEN_EMAIL.get(person, person.email)


def own_text(reviewer, work):
    return " ".join(FIELDS[reviewer % 3].split()[2 * work :][:4])


def make_project(folder):
    """Each reviewer is closest to the papers that they have a conflict with."""
    rows = [
        (f"Own work {k} of {number}", person.name, 2023, own_text(number, k), person.affiliation)
        for number, person in enumerate(COMMITTEE[:-1])
        for k in range(2)
    ]
    table = pd.DataFrame(rows, columns=["Title", "Authors", "Year", "Abstract", "Affiliations"])
    table.to_csv(folder / "own.csv", index=False)
    softdhn.profile(folder / "own.csv", out=folder / "project", track="none")
    return folder / "project"


def submissions(papers=PAPERS):
    """A plain table. A paper beyond the twelve has an author who is known only to it."""
    rows = [
        (k, title(k), abstract(k), "; ".join(a.name for a in AUTHORS.get(k, [])) or _stranger(k))
        for k in papers
    ]
    return pd.DataFrame(rows, columns=["id", "title", "abstract", "authors"])


def _stranger(paper):
    return f"Xan {'Zwick' + chr(97 + paper % 26) * 3}"


def write_roster(path="roster.csv", people=COMMITTEE[:-1], limits=None):
    rows = [(each.name, each.email, (limits or {}).get(each)) for each in people]
    pd.DataFrame(rows, columns=["name", "email", "limit"]).to_csv(path, index=False)
    return path


def pairs_of(result):
    """Papers' numbers with reviewers' addresses."""
    table = result.assignments
    return set(zip(table["hyperedge"].astype(int), table["email"], strict=True))
