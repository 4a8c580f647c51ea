import pandas as pd
import pytest

import softdhn
from tests.profiles.matching.conference import make_project

ICE = "sea ice floe thickness melt ponds arctic"
REEF = "coral reef bleaching symbiont larvae tropical"
NORTH, SOUTH = "Univ Nordvik, Dept Phys, Nordvik, Norway", "Sudmar Ocean Inst, Sudmar, Spain"
# Generated: authors, year, title, abstract, and the address of all the authors.
PAPERS = [
    ("Orlo, Tamsin; Brekk, Ivo", 2023, "Floe sizes in the marginal zone", ICE, NORTH),
    (
        "Orlo, Tamsin; Quill, Mara",
        2012,
        "Early radar soundings of floes",
        ICE,
        "Oldham Coll, Oldham, England",
    ),
    ("Quill, Mara", 2023, "Melt ponds seen from orbit", ICE, "Univ Esk, Esk, Canada"),
    ("Quill, Mara", 2022, "Ridging of thin arctic ice", ICE, "Univ Esk, Esk, Canada"),
    ("Haldor, Nils", 2023, "Snow upon drifting sea ice", ICE, NORTH),
    ("Varga, Lena; Sato, Ren", 2022, "Bleaching after marine heatwaves", REEF, SOUTH),
    ("Varga, Lena", 2023, "Symbionts of shallow corals", REEF, SOUTH),
    ("Varga, Luis", 2023, "Larvae on a warming reef", REEF, "Univ Palma Alta, Palma Alta, Mexico"),
    ("Dunmore, Ada", 2023, "<b>Reef</b> recovery & =grazing", REEF, "Univ Corra, Corra, Australia"),
    (
        "Pike, Odile",
        2023,
        "Lava flows and their cooling crust",
        "basalt magma eruption volcano",
        "Univ Fuego, Fuego, Chile",
    ),
]
NEW = pd.DataFrame(
    [
        ("007", "Zanzibar floes under melt ponds", f"{ICE} quixotic", "T. Orlo; Ximena Strangeby"),
        ("s2", "=Heat and coral larvae <i>", f"{REEF} phlogiston", "L. Varga"),
        ("s3", "Volcano eruption forecasts", "basalt magma xylophone", ""),
    ],
    columns=["id", "title", "abstract", "authors"],
)


@pytest.fixture(scope="session")
def committee(tmp_path_factory):
    """A project with no topics, from a Web of Science table."""
    folder = tmp_path_factory.mktemp("committee")
    table = pd.DataFrame(PAPERS, columns=["AF", "PY", "TI", "AB", "C1"])
    table = table.assign(PT="J", AU=table["AF"], C1="[" + table["AF"] + "] " + table["C1"])
    table = table.assign(UT=[f"WOS:{number:015}" for number in table.index])
    table[["PT", "AU", "AF", "TI", "AB", "C1", "PY", "UT"]].to_csv(
        folder / "export.txt", sep="\t", index=False
    )
    softdhn.profile(folder / "export.txt", out=folder / "project", track="none")
    return folder / "project"


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """That of the generated conference."""
    return make_project(tmp_path_factory.mktemp("conference"))


@pytest.fixture
def new():
    return NEW.copy()
