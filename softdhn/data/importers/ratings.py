"""Ratings: items are vertices, users are hyperedges, and users with items in common are linked."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.assembly import Source, note
from softdhn.data.card import Card


def ratings_source(ratings: pd.DataFrame, max_links: int | None) -> Source:
    """From the columns user, item and rating. Ratings become labels, and never features."""
    notes: list[str] = []
    latest = ratings.drop_duplicates(["user", "item"], keep="last")
    note(notes, len(ratings) - len(latest), "repeated ratings, of which the last counts")
    kept = latest[latest.duplicated("user", keep=False)]
    note(notes, len(latest) - len(kept), "users with one item, dropped")

    counts = kept.groupby(["item", "rating"]).size().unstack(fill_value=0)
    labels = counts.set_axis([f"{value:g}" for value in counts.columns], axis=1)
    user_numbers, users = pd.factorize(kept["user"], sort=True)
    rated = csr_array((np.ones(len(kept)), (user_numbers, counts.index.get_indexer(kept["item"]))))
    common = (rated @ rated.T).tocoo()
    linked = (common.data > 1) & (common.row != common.col)
    frames = {
        "members": pd.DataFrame({"hyperedge": kept["user"], "vertex": kept["item"]}),
        "links": pd.DataFrame(
            {"source": users[common.row[linked]], "target": users[common.col[linked]]}
        ),
        "labels": labels.rename_axis("vertex").reset_index(),
    }
    return Source(frames, Card(bin_positions=counts.columns.tolist()), notes)
