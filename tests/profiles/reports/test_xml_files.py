"""The figures and the workbook are well-formed XML, whatever the names hold."""

import zipfile
from xml.etree import ElementTree

import pandas as pd
import pytest

import softdhn

NOT_IN_XML = "\x01\x0b\x1f\uffff"


@pytest.mark.draws
def test_control_characters_in_names_spoil_no_file():
    papers = pd.DataFrame({"hyperedge": [f"p{number}" for number in range(12)]})
    papers["topic"] = [f"Peat{NOT_IN_XML}bogs", "Fens"] * 6
    papers["year"] = [2020] * 6 + [2021] * 6
    members = papers[["hyperedge"]].assign(vertex=["Ines", f"Ot{NOT_IN_XML}to", "Uma"] * 4)
    nouns = ("aut\x02hor", "pa\x02per")
    dataset = softdhn.dataset_from_frames(members, hyperedges=papers, nouns=nouns)
    files = softdhn.profile(dataset, out="out", track="none").files

    figures = {name: ElementTree.parse(files[name]) for name in files if name.endswith(".svg")}
    texts = set(figures["figures/topics.svg"].getroot().itertext())
    assert {"Peat    bogs", "Pa pers by topic"} <= texts
    with zipfile.ZipFile(files["profiles.xlsx"]) as workbook:
        parts = {name: ElementTree.fromstring(workbook.read(name)) for name in workbook.namelist()}
    assert "Aut hors" in [each.get("name") for each in parts["xl/workbook.xml"].iter()]
