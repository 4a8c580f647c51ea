"""The part of the field that a ranking is over: some years, a country, an institution."""

import re
from difflib import get_close_matches
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.bibliography.institutions.index import InstitutionIndex
from softdhn.bibliography.institutions.keys import country_code
from softdhn.data.tables.cells import spelling_key
from softdhn.profiles.reports.landscape import Landscape
from softdhn.utils.errors import InputError, unknown_name

Span = int | str | range | tuple[int | None, int | None]


class Scope(NamedTuple):
    """Which papers count, and which memberships: those of people who wrote from that place."""

    papers: np.ndarray
    memberships: np.ndarray
    country: str  # its name, or blank

    @classmethod
    def of(
        cls, landscape: Landscape, years: Span | None, country: str | None, institution: str | None
    ) -> "Scope | None":
        """None if it is the whole."""
        if years is None and country is None and institution is None:
            return None
        dataset = landscape.estimate.dataset
        papers = np.ones(len(dataset.hyperedges), bool)
        if years is not None:
            (first, last), own = _ends(years), landscape.trend.years.of_papers
            if not own.any():
                raise InputError(f"{dataset.name} holds no years")
            papers = (own > 0) & (first <= own) & (own <= last)
        memberships = papers[dataset.memberships["hyperedge"]]
        given = {"countries": country, "institutions": institution}.items()
        rows = {
            kind: _place(landscape, kind, str(name)) for kind, name in given if name is not None
        }
        for kind, row in rows.items():
            papers &= landscape.places[kind].papers[[row]].toarray()[0] > 0
            memberships &= landscape.places[kind].memberships[[row]].toarray()[0] > 0
        name = "" if country is None else landscape.countries["country"][rows["countries"]]
        return cls(papers, memberships, name)


def _ends(years: Span) -> tuple[int, int]:
    ends: list[object] = [years, years]
    if isinstance(years, str) and re.fullmatch(
        r"\d{4}|(\d{4})?[-–](\d{4})?", text := years.replace(" ", "")
    ):
        ends = [int(each) if each else None for each in (re.split("[-–]", text) * 2)[:2]]
    elif isinstance(years, range) and years and years.step == 1:
        ends = [years[0], years[-1]]
    elif isinstance(years, tuple | list):
        ends = list(years)
    if len(ends) == 2 and all(each is None or isinstance(each, Integral) for each in ends):
        first, last = (
            int(str(end or default)) for end, default in zip(ends, (1, 9999), strict=True)
        )
        if first <= last:
            return first, last
    raise InputError(f"years must be a year, or the first and last as (2018, 2022); got {years!r}")


def _place(landscape: Landscape, kind: str, name: str) -> int:
    ids, dataset = landscape.places[kind].ids, landscape.estimate.dataset
    if not len(ids):
        raise InputError(f"{dataset.name} holds no {kind}")
    if kind == "countries":
        if (code := country_code(name) or name) in ids:
            return ids.get_loc(code)
        raise unknown_name("country", name, landscape.countries["country"])
    found = ids[spelling_key(ids) == spelling_key(pd.Index([name]))[0]].tolist()
    found = [name] if name in ids else found or sorted(InstitutionIndex(dataset).find(name))
    if len(found) == 1:
        return ids.get_loc(found[0])
    hints = " or ".join(map(repr, found or get_close_matches(name, ids, n=2)))
    problem = (
        f"{name!r} fits several institutions" if found else f"no institution is named {name!r}"
    )
    raise InputError(f"{problem}. Did you mean {hints}?" if hints else problem)
