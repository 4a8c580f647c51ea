"""What each of a project's files holds."""

from functools import partial

import pandas as pd

from softdhn.data.tables.writing import write_csv
from softdhn.profiles.decisions.log import Log
from softdhn.profiles.explorer import write_explorer
from softdhn.profiles.project.folder import PROPOSED, Writer
from softdhn.profiles.reports.result import Profiles
from softdhn.profiles.workbook import write_workbook
from softdhn.utils.files import write_json


def writers(profiles: Profiles, more: dict[str, pd.DataFrame], log: Log) -> dict[str, Writer]:
    """By file. `more` holds further tables."""
    fitted = profiles._fitted
    estimate, nouns = fitted.estimate, fitted.estimate.nouns
    found: dict[str, Writer] = {
        "explorer.html": lambda path: write_explorer(path, fitted, log.id),
        "metrics.json": partial(write_json, content=profiles.metrics),
    }
    tables = {"to_label.csv": profiles.to_label, "to_check.csv": profiles.to_check, **more}
    tables |= {"people_to_check.csv": profiles.people_to_check, **fitted.landscape.tables()}
    found |= fitted.landscape.figures()
    if profiles.proposed_topics is not None:
        tables[PROPOSED] = profiles.proposed_topics
    if estimate.bin_names:
        tables["profiles.csv"] = profiles.vertices
        sheets = {nouns.vertex.many.capitalize(): profiles.vertices}
        if profiles.hyperedges is not None:
            tables["hyperedge_topics.csv"] = profiles.hyperedges
            sheets[f"Topics of {nouns.hyperedge.many}"] = profiles.hyperedges
        if profiles.topics is not None:
            sheets["Topics"] = profiles.topics
        sheets |= fitted.landscape.sheets()
        sheets["About"] = pd.DataFrame({"summary": profiles.summary.splitlines()})
        found["profiles.xlsx"] = partial(write_workbook, sheets=sheets)
    for name, table in tables.items():
        if len(table):  # with a byte order mark, or Excel garbles accents
            found[name] = partial(write_csv, table, encoding="utf-8-sig")
    return found
