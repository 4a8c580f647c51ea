"""A hyperedge with a tail and a head, as two hyperedges and a link from the one to the other.

That is how Yadati et al. (2021) define a directed hyperedge.
"""

import pandas as pd

from softdhn.utils.errors import InputError, note_count

ENDS = ("tail", "head")


def split_directed(
    frames: dict[str, pd.DataFrame], directions: pd.Series, origin: str, notes: list[str]
) -> dict[str, pd.DataFrame]:
    """The tables with `e:tail` and `e:head` in place of each hyperedge `e` that has both.

    Both get its attributes, and the link its weight. Other links lead into the tail, and out of the
    head.

    Args:
        directions: For each row of the members, "tail", "head" or missing.
    """
    members = frames["members"]
    hyperedges = frames["hyperedges"]
    links = frames["links"]
    ends_per_hyperedge = directions.groupby(members["hyperedge"]).nunique()
    directed = ends_per_hyperedge.index[ends_per_hyperedge == len(ENDS)]
    if directed.empty:
        return frames
    note_count(notes, len(directed), "edges with a tail and a head, each now two hyperedges")

    def end_of(ids: pd.Series, end: str | pd.Series) -> pd.Series:
        return ids.mask(ids.isin(directed), ids + ":" + end)

    undirected = members[members["hyperedge"].isin(directed) & directions.isna()]
    if len(undirected):
        edge, node = undirected[["hyperedge", "vertex"]].iloc[0]
        raise InputError(
            f"{origin}: edge {edge!r} has a tail and a head, and {node!r} is in neither"
        )
    between = pd.DataFrame({"source": directed + ":tail", "target": directed + ":head"})
    taken = set(between.stack()) & {*members["hyperedge"], *hyperedges["hyperedge"]}
    if taken:
        raise InputError(f"{origin}: the id {min(taken)!r} is needed for an end of a directed edge")
    if "weight" in hyperedges:
        weights = hyperedges.groupby("hyperedge")["weight"].first()
        between["weight"] = weights.reindex(directed).to_numpy()

    ids = hyperedges["hyperedge"]
    tails = hyperedges.assign(hyperedge=end_of(ids, "tail"))
    heads = hyperedges.assign(hyperedge=end_of(ids, "head"))[ids.isin(directed)]
    links = links.assign(
        source=end_of(links["source"], "head"), target=end_of(links["target"], "tail")
    )
    return frames | {
        "members": members.assign(hyperedge=end_of(members["hyperedge"], directions)),
        "hyperedges": pd.concat([tails, heads], ignore_index=True),
        "links": pd.concat([links, between], ignore_index=True),
    }
