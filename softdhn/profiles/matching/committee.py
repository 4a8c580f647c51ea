"""Every line of a roster as a reviewer: who they are in the project, or that they are not in it.

A name that stays in doubt stops the match, with a form for the user to check.
"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from softdhn.bibliography.identifiers import orcid_in
from softdhn.bibliography.submission_tables import is_no
from softdhn.data.dataset import Dataset, hyperedge_years
from softdhn.data.tables.reading import read_table
from softdhn.data.tables.writing import unescape_formula, write_csv
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.profiles.reports.places import Places
from softdhn.profiles.reports.roster import (
    Identification,
    Roster,
    RosterEntry,
    affiliations_of,
    emails_of,
    own_name,
    profiles_of,
    written_name,
)
from softdhn.profiles.wording import titles
from softdhn.utils.errors import InputError, counted, some_names
from softdhn.utils.files import free_path

FORM = "who-is-who-"  # with a number. A form is the user's file, and is never written over
NOBODY = "none"  # in a form, for a reviewer who has no paper in the project
PAPERLESS = "roster:"  # how the id of such a reviewer begins
TITLES_SHOWN = 4  # of each candidate


def seat_everyone(roster: Roster, dataset: Dataset, folder: Path | None) -> tuple[Roster, Dataset]:
    """The roster with a vertex for every line, and the dataset with those that it lacked.

    Args:
        folder: Where the forms are kept, if anywhere.
    """
    labels = list(map(line_label, roster.entries))
    found = _with_shared_people_in_doubt(roster)
    choices = _read_forms(folder) if folder else {}
    doubts = {}
    for line, label in enumerate(labels):
        vertex, candidates, _ = found[line]
        choice = choices.get(label) if candidates else None
        if choice == NOBODY or (choice and choice in dataset.vertices):
            chosen = None if choice == NOBODY else dataset.vertices.get_indexer([choice])[0]
            found[line] = Identification(chosen, candidates, "your form")
        elif vertex is None and candidates:
            doubts[label] = candidates
    if doubts:
        raise _ask_who_is_who(doubts, {each.vertex for each in found}, dataset, folder)
    _require_distinct_people(roster.entries, found, dataset)

    added: dict[str, RosterEntry] = {}
    numbers: dict[str, int] = {}
    for line, entry in enumerate(roster.entries):
        if found[line].vertex is None:
            id = PAPERLESS + [*emails_of(entry), *profiles_of(entry), labels[line]][0]
            added.setdefault(id, entry)
            number = numbers.setdefault(id, len(dataset.vertices) + len(numbers))
            found[line] = Identification(number, found[line].candidates)
    wider = _with_people(dataset, added) if added else dataset
    return Roster.from_identifications(roster.entries, found, wider), wider


def line_label(entry: RosterEntry) -> str:
    """A line of the roster, with what tells it from a namesake's."""
    name = written_name(entry)
    details = [*emails_of(entry), *profiles_of(entry), *entry["ids"], *affiliations_of(entry)]
    is_told = not details or details[0].lower() in name.lower()
    return name if is_told else f"{name} ({details[0]})"


def first_of_each(pairs: list[tuple[int, str]]) -> dict[int, str]:
    """By vertex, the first of a roster's addresses, numbers or the like."""
    return dict(reversed(pairs))


def _are_two_people(one: RosterEntry, other: RosterEntry) -> bool:
    for read in (emails_of, profiles_of, lambda entry: entry.get("persons", [])):
        if read(one) and read(other):
            return set(read(one)).isdisjoint(read(other))
    return False


def _with_shared_people_in_doubt(roster: Roster) -> list[Identification]:
    """Two reviewers of one name may both fit one person, who can be only one of them."""
    found = list(roster.identifications)
    for vertex, lines in _shared_people(roster.entries, found).items():
        for line in lines:
            found[line] = Identification(None, found[line].candidates or [vertex])
    return found


def _shared_people(entries: list[RosterEntry], found: list[Identification]) -> dict[int, list[int]]:
    """By vertex, the lines of different people who are all taken for it."""
    lines = defaultdict(list)
    for line, each in enumerate(found):
        if each.vertex is not None:
            lines[each.vertex].append(line)
    return {
        vertex: own
        for vertex, own in lines.items()
        if any(_are_two_people(entries[one], entries[other]) for one in own for other in own)
    }


def _require_distinct_people(
    entries: list[RosterEntry], found: list[Identification], dataset: Dataset
) -> None:
    for vertex, lines in _shared_people(entries, found).items():
        labels = some_names([repr(line_label(entries[line])) for line in lines])
        raise InputError(
            f"{labels} are all taken for {dataset.vertices[vertex]}. If they are one person, keep "
            f"one line in the roster. If not, mark another candidate in {FORM}*.csv"
        )


def _read_forms(folder: Path) -> dict[str, str]:
    """By a line's label, the id that is marked. A later form counts for more."""
    choices = {}
    forms = (path for path in folder.glob(f"{FORM}*.csv") if path.stem[len(FORM) :].isdigit())
    for path in sorted(forms, key=lambda path: (len(path.name), path.name)):
        table = read_table(path, ["reviewer", "mark", "vertex"])
        labels = table.ids("reviewer").map(unescape_formula)
        ids = table.ids("vertex").map(unescape_formula)
        is_marked = ~table.text("mark").fillna("").map(is_no).astype(bool)
        for label, rows in labels.groupby(labels, sort=False).groups.items():
            marked = ids[rows][is_marked[rows]]
            if len(marked) != 1:
                raise table.error(rows[0], f"mark one row for {label!r}; {len(marked)} are marked")
            choices[str(label)] = marked.iloc[0]
    return choices


def _ask_who_is_who(
    doubts: dict[str, list[int]], taken: set[int | None], dataset: Dataset, folder: Path | None
) -> InputError:
    """Writes a form if there is a folder, and gives the error that stops the match."""
    problem = (
        f"it is not clear who is meant by {counted(len(doubts), 'line')} of the roster: "
        f"{some_names(list(map(repr, doubts)))}."
    )
    if folder is None:
        ids = some_names(dataset.vertices[next(iter(doubts.values()))].tolist())
        return InputError(f"{problem} Give `out` for a form to check, or ids (the first: {ids})")
    path = free_path(folder, FORM, ".csv")
    write_csv(_form(doubts, taken, dataset), path, "utf-8-sig")
    return InputError(
        f"{problem} {path} shows each candidate's papers, with an x at the likeliest. "
        "Move any x that is wrong, and run the same command again"
    )


def _form(doubts: dict[str, list[int]], taken: set[int | None], dataset: Dataset) -> pd.DataFrame:
    """Someone who is `taken` for another line is not the likeliest."""
    homes = Places.from_dataset(dataset, "institutions").homes
    incidence = dataset.hypergraph.incidence
    all_titles = titles(dataset)
    years = hyperedge_years(dataset)
    taken = set(taken)
    rows: list[tuple[object, ...]] = []
    for label, candidates in doubts.items():
        likeliest = next((each for each in candidates if each not in taken), None)
        taken.add(likeliest)
        for vertex in candidates:
            own = incidence[[vertex]].indices
            newest = own[np.argsort(-years[own], kind="stable")[:TITLES_SHOWN]]
            person = dataset.vertices[vertex], dataset.vertex_names[vertex], homes[vertex]
            mark = "x" if vertex == likeliest else None
            rows.append((label, mark, *person, len(own), " | ".join(all_titles[newest])))
        mark = "x" if likeliest is None else None
        rows.append((label, mark, NOBODY, "None of these", None, 0, None))
    columns = ["reviewer", "mark", "vertex", "name", "affiliation", "papers", "titles"]
    return pd.DataFrame(rows, columns=columns).astype(str)


def _with_people(dataset: Dataset, added: dict[str, RosterEntry]) -> Dataset:
    """The dataset with further vertices, as far as names and conflicts need it."""
    incidence = dataset.hypergraph.incidence
    no_papers = csr_array((len(added), incidence.shape[1]), dtype=incidence.dtype)
    orcids = (orcid_in(" ".join([each["name"], *each["ids"]])) for each in added.values())
    details = {
        "name": [own_name(each) or written_name(each) for each in added.values()],
        "orcid": [orcid or None for orcid in orcids],
    }
    return replace(
        dataset,
        vertices=dataset.vertices.append(pd.Index(list(added), dtype=str)),
        hypergraph=Hypergraph.from_matrices(vstack([incidence, no_papers], format="csr")),
        labels=np.pad(dataset.labels, [(0, len(added)), (0, 0)]),
        vertex_details=pd.concat(
            [dataset.vertex_details, pd.DataFrame(details, dtype=str)], ignore_index=True
        ),
    )
