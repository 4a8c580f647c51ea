"""The new papers of a match, with what only a chair's table says of them."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.index import PeopleIndex
from softdhn.bibliography.importer import paths_of
from softdhn.bibliography.submission_tables import (
    SubmissionCell,
    bare_header,
    is_header_of_submissions,
)
from softdhn.data.dataset import Dataset
from softdhn.profiles.matching.system_files import is_xml_workbook, read_xml_workbook
from softdhn.profiles.project.submissions import PaperSource, Submissions
from softdhn.utils.errors import InputError

# Headers, as `bare_header` gives them.
_OF_A_COUNT = re.compile("(?:numberof|num|n|#)?review(?:er)?s(?:needed|wanted|required)?")
_OF_THE_ASSIGNED = re.compile("(?:senior)?(?:meta)?reviewer(?:s|emails)")


def read_submissions(given: PaperSource, dataset: Dataset, encoding: str | None) -> Submissions:
    """As `Submissions` reads them, or from CMT's workbooks."""
    paths = [] if isinstance(given, pd.DataFrame) else paths_of(given)
    if paths and all(map(is_xml_workbook, paths)):
        tracks = [read_xml_workbook(path, is_header_of_submissions) for path in paths]
        given = pd.concat(tracks, ignore_index=True)
    return Submissions(given, dataset, encoding)


class MatchedPapers(Submissions):
    """The same papers beside the people of a match, some of whom the project may lack.

    Args:
        gone: By id, the titles of the papers of earlier rounds that are no longer given.
    """

    def __init__(self, new: Submissions, dataset: Dataset, gone: Mapping[str, str]) -> None:
        self.papers = new.papers.assign(cells=new.papers["cells"].map(_without_the_assigned))
        self.papers.attrs["left_out"] = {**gone, **new.withdrawn}
        self.dataset = dataset
        self.people = new.people if dataset is new.dataset else PeopleIndex(dataset)

    def reviewer_counts(self, usual: int) -> np.ndarray:
        """How many reviewers each paper needs. A column `reviewers` that has names does not say."""
        cells = [
            (paper, cell)
            for paper, row in enumerate(self.papers["cells"])
            for cell in row
            if "reviewers" in cell.column.lower()
            and _OF_A_COUNT.fullmatch(bare_header(cell.column))
        ]
        of_numbers = {cell.column for _, cell in cells if re.fullmatch(r"-?[\d.,]+", cell.text)}
        counts = np.full(len(self), usual)
        for paper, cell in cells:
            if cell.column not in of_numbers:
                continue
            if not re.fullmatch(r"0*[1-9]\d{0,3}(?:[.,]0+)?", cell.text):
                raise InputError(
                    f"the paper {self.ids[paper]!r} has {cell.text!r} in its column "
                    f"{cell.column!r}; give a whole number, 1 or more, or leave it blank"
                )
            counts[paper] = int(re.split("[.,]", cell.text)[0])
        return counts


def _without_the_assigned(cells: list[SubmissionCell]) -> list[SubmissionCell]:
    """CMT's export names the reviewers whom a paper has already. They have no conflict by that."""
    headers = [bare_header(cell.column) for cell in cells]
    has_any = any(_OF_THE_ASSIGNED.fullmatch(each) and each.endswith("emails") for each in headers)
    if not (has_any and "paperid" in headers):
        return cells
    pairs = zip(cells, headers, strict=True)
    return [cell for cell, header in pairs if not _OF_THE_ASSIGNED.fullmatch(header)]
