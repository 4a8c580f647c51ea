from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.profiles.reports.roster import Roster

ORCID = "0000-0002-1825-0097"


@pytest.fixture(scope="module")
def dataset():
    names = ["Müller, Zoë", "Orlo, Tamsin", "Orlo, Tom", "van Loon, Bo"]
    people = pd.DataFrame({"vertex": ["007", "7", "t2", "bo"], "name": names})
    members = pd.DataFrame({"hyperedge": "p", "vertex": people["vertex"]})
    dataset = softdhn.dataset_from_frames(members, vertices=people)
    dataset.vertex_details["orcid"] = pd.array([None, None, None, ORCID], dtype=str)
    return dataset


def found(dataset, text, name="roster.txt"):
    Path(name).write_text(text, encoding="utf-8")
    roster = Roster.from_file(Path(name), dataset)
    loads = [None if np.isnan(load) else load for load in roster.loads]
    return dict(zip(dataset.vertices[roster.vertices], loads, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "007\n7\nbo\n",
        "\ufeffMüller, Zoë\r\n\r\nOrlo, Tamsin\r\nvan Loon, Bo",
        "# ours\n1. Prof. Dr. Zoe Muller\n2. TAMSIN ORLO <t@example.org>\n3. B. van Loon\n007\n",
        'Our committee\n\nName\nMüller, Zoë\n"Orlo, Tamsin"\nBo van Loon\n',
        "Staff, 2025\nE-mail;Full Name\na;Zoë Müller\nb;Orlo, Tamsin\n;\nc;Bo van Loon\n",
        "first_name\tLast name\nZoë\tMüller\nTamsin\tOrlo\nBo\tvan Loon\n",
        "Name,Surname,ID\nZoë,Müller,\nTamsin,Orlo,7\n,,bo\n",
    ],
)
def test_the_forms_of_a_roster(dataset, text):
    assert (
        found(dataset, text) == found(dataset, text, "r.csv") == dict.fromkeys(["007", "7", "bo"])
    )


def test_loads_and_orcids(dataset):
    wanted = {"t2": 3, "bo": None, "007": 0}
    table = f"name,ORCID iD,Max load\nT. Orlo,https://orcid.org/{ORCID},3\nBo van Loon,,\n007,,0\n"
    assert found(dataset, table) == wanted
    assert found(dataset, f"T. Orlo ({ORCID}), 3\nvan Loon, Bo\nMüller, Zoë\t0\n") == wanted
    for header in (True, False):
        frame = pd.DataFrame({"reviewer": [ORCID, "Bo van Loon", "007"], "load": [3, None, 0]})
        frame.to_excel("r.xlsx", index=False, header=header)
        np.testing.assert_equal(Roster.from_file(Path("r.xlsx"), dataset).loads, [3, np.nan, 0])


def test_nobody_is_guessed(dataset):
    Path("r.csv").write_text("name,id\nT. Orlo,\nAda Ash,\nBo van Loon,7\nTom Orlo,\n")
    roster = Roster.from_file(Path("r.csv"), dataset)
    assert dataset.vertices[roster.vertices].tolist() == ["t2"]
    assert roster.problems["problem"].tolist() == ["fits several", "matches nobody", "fits several"]
    assert roster.problems["candidates"][0] == "Orlo, Tamsin (7); Orlo, Tom (t2)"
    assert all(name in " ".join(roster.notes) for name in ("T. Orlo", "Ada Ash"))
    assert Roster.from_entries(roster.entries, dataset).table.equals(roster.table)


@pytest.mark.parametrize(
    ("text", "message"),
    [("\n\n", "names nobody"), ("name,load\nbo,-1\n", "row 2"), ("name,load\nbo,few\n", "few")],
)
def test_a_bad_roster_is_refused(dataset, text, message):
    with pytest.raises(softdhn.InputError, match=message):
        found(dataset, text)
