"""A few plain lines on what an import understood, for the user to check against their file."""

from textwrap import shorten

import pandas as pd

from softdhn.data.folder import DOUBTFUL_PEOPLE

SHOWN_AUTHORS = 6


def summary(frames: dict[str, pd.DataFrame], doubts: pd.DataFrame | None) -> tuple[str, ...]:
    members, vertices = frames["members"], frames["vertices"]
    papers = frames["hyperedges"].drop_duplicates("hyperedge").set_index("hyperedge")
    lengths = papers[["name", "keywords"]].apply(lambda cells: cells.str.len()).sum(axis=1)
    has = {
        "a title": papers["name"].notna(),
        "an abstract": papers["text"].str.len() > lengths + 2,
        "a year": papers["year"].notna(),
        "a venue": papers["venue"].notna(),
        "an address": papers["addresses"].notna()
        | papers.index.isin(members["hyperedge"][members["affiliations"].notna()].unique()),
    }
    years = papers["year"].dropna()
    span = " to ".join(dict.fromkeys([years.min(), years.max()])) if len(years) else ""
    counts = ", ".join(f"{each.sum():,} {what}" for what, each in has.items())
    lines = [
        f"Read {_counted(len(papers), 'paper')}{f' of {span}' * bool(span)} by "
        f"{_counted(len(vertices), 'author')}.",
        f"Of the papers, {counts.replace(' ', ' have ', 1)}.",
    ]
    sizes = members["hyperedge"].value_counts(sort=False).reindex(papers.index, fill_value=0)
    if sizes.any():
        # A full record with several authors shows the most.
        example = (sum(has.values()) + 10 * sizes.clip(upper=2)).idxmax()
        names = members["spelling"][members["hyperedge"] == example].fillna("?").tolist()
        lines.append(_example(papers.loc[example].fillna(""), names))
    if doubts is not None and len(doubts):
        lines.append(
            f"{DOUBTFUL_PEOPLE} has {_counted(len(doubts), 'doubtful case')} of who is who. "
            "Fill in `same` in a copy, and give that as --people."
        )
    return tuple(lines)


def _example(paper: pd.Series, names: list[str]) -> str:
    shown = " | ".join(names[:SHOWN_AUTHORS]) + " | …" * (len(names) > SHOWN_AUTHORS)
    title = f'"{shorten(paper["name"], 120, placeholder=" …")}"' if paper["name"] else "no title"
    where = ", ".join(filter(None, [paper["venue"][:80], paper["year"]]))
    where = f" ({where})" if where else ""
    return f"For example: {title}{where}, by {_counted(len(names), 'author')}: {shown}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
