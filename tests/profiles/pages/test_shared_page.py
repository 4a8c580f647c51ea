"""What explorer.html holds, and what it must not."""

import base64
import gzip
import re

import pandas as pd

import softdhn
from tests.profiles.labelling import IDS, PAPERS, TITLES


def test_it_has_no_abstract_address_or_departed_title():
    papers = PAPERS.assign(Abstract="Unpublished findings. Write to ines@varn.example.")
    papers.loc[5, "Title"] = "P@10 of Au@SiO2, by {ot, uma}@sella.example.org and t.orlo@x.example"
    papers.to_csv("export.csv", index=False)
    topics = pd.DataFrame({"hyperedge": IDS[:2], "topic": "Peat"})
    softdhn.profile("export.csv", topics, out="out", track="none")
    papers[1:].to_csv("export.csv", index=False)
    page = softdhn.profile("export.csv", out="out", track="none").files["explorer.html"]

    packed = re.search(r'id="contents"[^>]*>([^<]*)', page.read_text())[1]
    contents = gzip.decompress(base64.b64decode(packed)).decode()
    assert TITLES[1] in contents
    assert "P@10 of Au@SiO2, by [e-mail address] and [e-mail address]" in contents
    for private in ("Unpublished findings", ".example", TITLES[0], IDS[0]):
        assert private not in contents
