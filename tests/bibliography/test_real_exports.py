"""The expected counts come from plain splitting of the files, without this importer."""

import pytest

from softdhn import import_bibliography


@pytest.mark.parametrize(
    ("pattern", "records", "memberships", "authors", "links", "subjects"),
    [
        ("scopus.csv.gz", 581, 2163, 1474, None, None),
        ("scopus.ris.gz", 836, 3985, None, None, None),
        ("scopus-wide-rows.csv.gz", 58, None, 183, None, None),
        ("wos-plain.txt.gz", 500, 2570, 1621, 861, 80),
        ("wos-tab-4.txt.gz", 1000, None, None, 0, None),
        ("dimensions.csv.gz", 126, 1194, None, 0, 35),
        ("ieee.csv.gz", 100, 357, None, 0, None),
        ("zotero.csv.gz", 106, 599, None, 0, None),
    ],
)
def test_counts(real_data, pattern, records, memberships, authors, links, subjects):
    dataset = import_bibliography(
        real_data / "exports" / pattern, topic=subjects and "subjects", people_by="name"
    )
    built = dataset.hypergraph
    found = built.hyperedge_count, built.incidence.nnz, built.vertex_count, built.links.nnz
    for count, expected in zip(found, (records, memberships, authors, links), strict=True):
        assert expected is None or count == pytest.approx(expected, rel=0.01)
    assert subjects is None or len(dataset.bins.names) == subjects
    assert not any("damaged" in note for note in dataset.notes)
    if pattern == "scopus.csv.gz":  # 260 by title alone, and some references have no title
        assert 260 <= built.links.nnz <= 300


def test_three_forms_of_the_same_records(real_data):
    paths = sorted((real_data / "exports").glob("wos-50-*"))
    datasets = [import_bibliography(path, topic="subjects") for path in paths]
    assert len(datasets) == 3
    assert len({(d.fingerprint, *d.vertex_names, *d.hyperedge_names) for d in datasets}) == 1
    assert (datasets[0].hypergraph.incidence.nnz, datasets[0].hypergraph.links.nnz) == (250, 6)
