"""Each author of each paper, with all that the paper's records say of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from softdhn.bibliography.merging import MergedPaper
from softdhn.bibliography.names import Author
from softdhn.bibliography.people.spellings import agreement, name_of, namesakes_of
from softdhn.data.details import LIST_MARK
from softdhn.data.importers.groups import chunks, text_frame

_NO_PLACES: dict[str, Any] = {"affiliations": (), "institutions": (), "countries": ()}


def authors_of(paper: MergedPaper) -> list[Author]:
    """Those of the fullest record, with the ids, fuller names and addresses of the others."""
    fullest, *others = paper.records
    if not others:
        return fullest.authors
    placed = paper.best_placed()
    authors = [a if placed is fullest else a._replace(**_NO_PLACES) for a in fullest.authors]
    for record in others:
        for place, other in _paired(record.authors, fullest.authors):
            own = authors[place]
            ids = {*own.other_ids, other.id, *other.other_ids} - {"", own.id}
            own = own._replace(other_ids=tuple(sorted(ids)))
            if name_of(other.parts).fullness > name_of(own.parts).fullness:
                own = own._replace(name=other.name, key=other.key, parts=other.parts)
            if record is placed:
                own = own._replace(**{field: getattr(other, field) for field in _NO_PLACES})
            authors[place] = own
    return authors


def _paired(others: list[Author], authors: list[Author]) -> Iterator[tuple[int, Author]]:
    """Each author of another record with their place among `authors`, where that is clear."""
    for place, other in enumerate(others):
        own = authors[place] if len(others) == len(authors) else None
        if own and agreement(name_of(own.parts), name_of(other.parts)):
            yield place, other
        elif len(found := namesakes_of(other, authors)) == 1 and (
            len(namesakes_of(authors[found[0]], others)) == 1
        ):
            yield found[0], other


def members_table(
    papers: Sequence[MergedPaper], authors: Sequence[list[Author]], former_ids: list[str]
) -> pd.DataFrame:
    """A row for each mention, in the order of the papers' lists. Its vertex is its former id."""
    join = LIST_MARK.join
    rows = (
        (
            *(paper.id, a.name.replace(";", ""), join(a.ids)),
            *(join(a.affiliations), join(a.institutions), join(a.countries)),
        )
        for paper, listed in zip(papers, authors, strict=True)
        for a in listed
    )
    columns = "hyperedge spelling author_ids affiliations export_institutions export_countries"
    frames = (text_frame(chunk, *columns.split()).replace("", None) for chunk in chunks(rows))
    members = pd.concat(frames, ignore_index=True)
    members["former_id"] = pd.array(former_ids, dtype=str)
    members.insert(1, "vertex", members["former_id"])
    sizes = np.array([len(listed) for listed in authors])
    members.insert(
        2, "position", np.arange(len(members)) - (sizes.cumsum() - sizes).repeat(sizes) + 1
    )
    return members
