"""Nobody reviews a paper that names them, however its row is typed."""

import json
import random
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

import softdhn
from softdhn.bibliography.authors.index import PeopleIndex
from softdhn.bibliography.authors.search import NameSearch
from softdhn.bibliography.names import parse_author
from softdhn.profiles.matching.conflicts import CONFLICT_KINDS, conflict, find_conflicts
from softdhn.profiles.matching.pairs import read_forbidden_pairs
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster
from tests.spreadsheets import workbook

pytestmark = pytest.mark.filterwarnings("ignore::softdhn.utils.errors.SoftdhnWarning")

ORCID = "0000-0002-1825-0097"
PEOPLE = {
    "ivo": ("Brekk, Ivo", "Nordvik University"),
    "zoe": ("Müllner, Zoë", "Esk Institute of Technology"),
    "bo": ("van der Loon, Bo", "Corra College"),
    "ana": ("Ruiz Soto, Ana María", "Fuego University"),
    "cy": ("O'Marsh, Cyril", "Sudmar University"),
    "wei": ("Zhang, Xiaoming", "Palma University"),
    "han": ("李小红", "Oldham University"),
    "rob": ("Pike, Robert", "Vellsoft"),
    "pal": ("Haldor, Nils", "Ulm University"),
    "lia": ("Lia Ferrando Quiles", "Tarn University"),
    "dag": ("Vennerstrand, Dagfinn", "Skarv University"),
}


@pytest.fixture(scope="module")
def dataset():
    """Each wrote one paper, and Haldor wrote Brekk's too."""
    members = pd.DataFrame({"hyperedge": [*PEOPLE, "ivo"], "vertex": [*PEOPLE, "pal"]})
    names = pd.DataFrame({"vertex": list(PEOPLE), "name": [name for name, _ in PEOPLE.values()]})
    dataset = softdhn.dataset_from_frames(members, vertices=names)
    orcids = [ORCID if each == "rob" else None for each in dataset.vertices]
    dataset.vertex_details["orcid"] = pd.array(orcids, dtype=str)
    return dataset


@pytest.fixture
def roster(dataset):
    rows = [(id, f"r{number}@example.org", PEOPLE[id][1]) for number, id in enumerate(PEOPLE)]
    pd.DataFrame(rows, columns=["id", "E-mail", "Affiliation"]).to_csv("roster.csv", index=False)
    return Roster.from_file(Path("roster.csv"), dataset)


def barred(dataset, roster=None, papers=None, **row):
    """The cause for each person, on the first paper."""
    papers = pd.DataFrame([{"id": 1, "title": "Wax", **row}]) if papers is None else papers
    rows = find_conflicts(Submissions(papers, dataset), roster).rows.query("paper == 0")
    return dict(zip(dataset.vertices[rows["vertex"]], rows["cause"], strict=True))


@pytest.mark.parametrize(
    "byline",
    [
        "Prof. Dr. rer. nat. Ivo Brekk, Uma Senn",
        "Uma Senn, MD, Ivo Brekk, Ph.D.",
        "Uma Senn1,2, Ivo Brekk3*†",
        "Uma Sennᵃ˒ᵇ and Ivo Brekkᶜ",
        "Uma Senn<sup>a</sup>, Ivo Brekk<sup>b</sup>",
        "Uma Senn (Dept. of Wax; Weir University (WU), Chile); Ivo Brekk [Weir]",
        "Uma Senn, Weir University, Chile, Ivo Brekk, Weir University, Chile",
        "Uma Senn – Weir University\nIvo Brekk – Weir University",
        "Uma Senn <u@example.org>, Ivo Brekk i@example.org",
        "1. Uma Senn\n2. Ivo Brekk",
        "Uma Senn／Ivo Brekk",
        "Uma Senn + Ivo Brekk",
        "Senn, Uma* | Brekk, Ivo*",
        "Senn U., & Brekk I.",
        "Presenter: Uma Senn; Corresponding author: Ivo Brekk",
        r"Uma Senn\inst{1} \and Ivo Brekk\thanks{Funded by Weir}",
        "[{'name': 'Uma Senn'}, {'name': 'Ivo Brekk'}]",
        "u17; ivo",
        "U.Senn,I.Brekk",
        '[{"given": "Uma", "family": "Senn"}, {"given": "Iv\\u006f", "family": "Brekk"}]',
        "Uma SENN: Weir University\rIvo BREKK: Weir University",
    ],
)
def test_an_ordinary_byline_is_read_so_co_authors_count_too(dataset, byline):
    assert barred(dataset, authors=byline) == {"ivo": "author", "pal": "co-author"}
    assert (
        len(Submissions(pd.DataFrame([{"title": "Wax", "authors": byline}]), dataset).authors[0])
        == 2
    )


@pytest.mark.parametrize(
    ("byline", "person"),
    [
        ("Uma Senn Zoë Müllner Per Lund", "zoe"),
        ("MUELLNER ZOE SENN UMA", "zoe"),
        ("Senn, Uma Mullner, Zoe Lund, Per", "zoe"),
        ("Uma SennZoe\u0308 Mu\u0308llnerPer Lund", "zoe"),
        (r"Zo\"e M{\"u}llner", "zoe"),
        ("Zoe MÃ¼llner", "zoe"),
        ("Zoe M?llner", "zoe"),
        ("Zo&euml; M&#252;llner", "zoe"),
        ("Uma Senn, Zoe\nMullner, Per Lund", "zoe"),
        ("Uma Senna,b, Zoe Mullnerc", "zoe"),
        ("Zoe Mulnler", "zoe"),
        ("Zoe Senn-Mullner", "zoe"),
        ("Mullner-Senn, Zoe", "zoe"),
        ("Senn, Mullner and Lund", "zoe"),
        ("Dr Müllner", "zoe"),
        ("Uma Senn, Müllner", "zoe"),
        ("Uma Senn (student of Prof. Müllner)", "zoe"),
        ("Uma Senn, under the supervision of Prof. Müllner", "zoe"),
        ("Uma Müllner, advised by Dr Müllner", "zoe"),
        ("Uma Senn, guided by Profs. Lund and Müllner", "zoe"),
        ("Uma Senn (adviser: Müllner)", "zoe"),
        ("Uma Senn, betreut von Herrn Müllner", "zoe"),
        ("UMA SENN UNDER PROF. DR. MÜLLNER", "zoe"),
        ("uma senn, a student of prof. pike at weir", "rob"),
        ("Uma Senn, advised by van der Loon", "bo"),
        ("Senn, U., & MÃ¼llner, Z.", "zoe"),
        ("Senn U, M√ºllner Z", "zoe"),
        ("Z. M\ufffdllner and U. Senn", "zoe"),
        ("Uma Senn, Zo? M??llner", "zoe"),
        ("Uma Senn, Da?finn Vennerstrand", "dag"),
        ("Senn Müllner Lund", "zoe"),
        ("Senn-Müllner", "zoe"),
        ("Uma S., Cyril O.", "cy"),
        ("Robbie Pike", "rob"),
        ("Mullner; Zoe", "zoe"),
        ("senn u mullner z", "zoe"),
        ("Uma Senn; zmullner@example.org", "zoe"),
        ("Uma Senn; mullner@example.org", "zoe"),
        ("Uma Senn {uma, zoe.mullner}@example.org", "zoe"),
        ("zoemullner", "zoe"),
        ("Loon, B. v. d. with Senn U", "bo"),
        ("Uma Senn y Bo Vanderloon", "bo"),
        ("Uma Senn et A.M. Ruiz", "ana"),
        ("Uma Senn e Maria Ruiz Soto", "ana"),
        ("Uma Senn och Cyril O’Marsh", "cy"),
        ("Uma Senn og Cyril OMarsh", "cy"),
        ("Uma Senn Cyril Marsh", "cy"),
        ("Uma Senn Lia Ferrando", "lia"),
        ("Senn U, Ferrando L", "lia"),
        ("Senn / Ferrando Quiles / Lund", "lia"),
        ("Senn / Van der Loon / Lund", "bo"),
        ("Uma Senn, Daffy Vennerstrand", "dag"),
        ("Uma Senn <usenn@example.org, dvenners@example.org>", "dag"),
        ("Uma Senn, vennersd@example.org", "dag"),
        ("Uma Senn1 , Dagfinn Venner-\nstrand2", "dag"),
        ("Uma Senn , Zo¨e M¨ullner", "zoe"),
        ("Uma Senn https://example.org/~Zo%C3%AB_M%C3%BCllner1", "zoe"),
        ('<name n="1"><surname>Pike</surname><given-names>Robert</given-names></name>', "rob"),
        ("Senn Uma Zhang Xiao-Ming", "wei"),
        ("XM Zhang U Senn", "wei"),
        ("张小明", "wei"),
        ("王芳李小红赵伟", "han"),
        ("Xiaohong Li", "han"),
        ("Uma Senn Bob Pike", "rob"),
        ("Robert (Rob) J. Pike Jr.", "rob"),
        ("Роберт Пике", "rob"),
        ("~Robert_Pike1", "rob"),
        (f"Uma Senn; https://orcid.org/{ORCID}", "rob"),
    ],
)
def test_a_name_is_found_where_the_byline_cannot_be_read(dataset, byline, person):
    assert list(barred(dataset, authors=byline)) == [person]


@pytest.mark.parametrize(
    "row",
    [
        {"authors": "Uma Brekk; Ivo Senn"},
        {"authors": "Brekk, Uma; Senn, Ivo"},
        {"authors": "Uma Marsh; Uma Ferrando; Xena Zhang"},
        {"authors": "Uma Senn <uvenners@example.org, dvenn@example.org>"},
        {"authors": "Prof. Uma Brekk; Pike, Uma"},
        {"authors": "Senn, U., & MÃ¼llner, T."},
        {"authors": "Uma Senn", "Remarks": "Is it long? A pike? Who knows?"},
        {"authors": "Uma T. Brekk"},
        {"authors": "Uma Brekk <brekk@example.org>"},
        {"authors": "Xiaoli Zhang; Ming Zhang; Xiaoming Zheng"},
        {"authors": "Uma Senn", "abstract": "Ivo Brekk, of Nordvik University, is wrong."},
        {"authors": "Uma Senn", "references": "Brekk, I. (2020). Wax."},
        {"authors": "Uma Senn", "affiliations": "Nordvik University of Technology"},
        {"authors": "Uma Senn", "keywords": "pike; loon", "Kind": "Pike"},
    ],
)
def test_the_innocent_stay_free(dataset, roster, row):
    assert barred(dataset, roster, **row) == {}


def test_a_name_in_any_form_and_any_company_is_found(dataset):
    chance, search = random.Random(0), PeopleIndex(dataset).search
    forms = ["{g} {s}", "{s} {g}", "{s}, {g}", "{i}. {s}", "{s} {i}", "{g} M. {s}", "{i}.M.{s}"]
    around = ["", "Uma Senn", "Senn, U.", "Weir Lab", "2", "*", "Mag.", "u@example.org", "北京"]
    between = [" ", ", ", ";", "\n", "/", " - ", "(", ")", "\u00a0", " & ", ": ", "，"]
    for _ in range(500):
        person = chance.choice([id for id in PEOPLE if ", " in PEOPLE[id][0]])
        surname, given = PEOPLE[person][0].split(", ")
        name = chance.choice(forms).format(g=given, s=surname, i=given[0])
        name = chance.choice([str, str.upper, str.lower])(name)
        before, after = chance.choices(around, k=2)
        text = before + chance.choice(between) + name + chance.choice(between) + after
        found = {each for _, sighting in search.in_cells([text]) for each in sighting.people}
        assert dataset.vertices.get_loc(person) in found, text


@pytest.mark.parametrize(
    ("row", "causes"),
    [
        ({"Remarks": "sent in by robert pike's student"}, {"rob": "named"}),
        ({"Vorname": "Robert", "Land": "Chile", "Nachname": "Pike"}, {"rob": "named"}),
        ({"Supervisor": "Pike"}, {"rob": "named"}),
        ({"Co-author 2": "Robert Pike"}, {"rob": "author"}),
        ({"First names": "Per; Robert", "Last names": "Lund; Pike"}, {"rob": "author"}),
        (
            {"Author Emails": "u@example.org; R0+wax@Example.org*"},
            {"ivo": "author", "pal": "co-author"},
        ),
        ({"Remarks": "ask r1@example.org"}, {"zoe": "named"}),
    ],
)
def test_every_column_counts(dataset, roster, row, causes):
    assert barred(dataset, roster, authors="Uma Senn", **row) == causes


@pytest.mark.parametrize(
    ("row", "has_partner"),
    [
        ({"Who else wrote it?": "Per Lund and Ivo Brekk"}, True),
        ({"Senior author / PI": "Prof Ivo Brekk"}, True),
        ({"authors": "Uma Senn, supervised by Prof. Brekk"}, True),
        ({"authors": "Senn, U., & Br?kk, I."}, True),
        ({"Reviewers that the authors suggest": "Ivo Brekk"}, False),
    ],
)
def test_a_likely_author_brings_their_co_authors(dataset, row, has_partner):
    found = barred(dataset, **{"Your name": "Uma Senn"} | row)
    assert set(found) == ({"ivo", "pal"} if has_partner else {"ivo"})


def test_a_name_in_an_authors_remark_is_no_byline(dataset):
    papers = pd.DataFrame([{"title": "Wax", "Author comments": "Thanks to Ivo Brekk"}])
    assert find_conflicts(Submissions(papers, dataset)).unchecked.tolist() == [0]


def test_one_paper_under_two_ids_has_the_authors_of_both(dataset):
    rows = {"id": [1, 2], "title": "On the wax of bees", "author": ["Uma Senn", "Robert Pike"]}
    assert barred(dataset, papers=pd.DataFrame(rows)) == {"rob": "author"}


def test_columns_with_one_name_or_none_count(dataset):
    row = "Wax,Uma Senn,Robert Pike,Ivo Brekk,2024,Zoe Mullner"
    Path("new.csv").write_text(f"title,author,author,,year,\n{row}\n")
    found = barred(dataset, papers="new.csv")
    assert found == {"rob": "author", "ivo": "author", "pal": "co-author", "zoe": "named"}


@pytest.mark.parametrize(
    ("shared", "count", "causes"),
    [
        ("Uma Senn", 3, {"rob": "co-author"}),
        ("Graduate Student", 30, {}),
        ("Cyril O'Marsh", 30, {"cy": "author", "rob": "co-author"}),
    ],
)
def test_an_author_of_two_submissions_links_them_and_a_role_does_not(
    dataset, shared, count, causes
):
    bylines = [f"Per Lund; {shared}"] + [f"Robert Pike; {shared}"] * (count - 1)
    papers = pd.DataFrame({"id": range(count), "title": "Wax", "authors": bylines})
    assert barred(dataset, papers=papers) == causes


def test_a_name_that_dblp_numbers_is_found():
    search = NameSearch([(7, parse_author("Uma Senn 0002"))])
    assert {found.people for _, found in search.in_cells(["with Uma Senn"])} == {(7,)}


def test_two_authors_side_by_side_are_not_a_third(dataset):
    assert "pal" not in barred(dataset, authors="Ivo Senn and Uma Brekk")


@pytest.mark.parametrize(
    "row",
    [
        {"affiliations": "Weir University; Fuego University"},
        {"Organisation": "Weir University and Univ. Fuego, Chile"},
        {"Affiliation 2": "1Weir University 2University of Fuego"},
        {"Where": "Dept of Wax Fuego University Chile"},
        {"authors": "Uma Senn (Weir Lab / FUEGO UNIVERSITY), Per Lund"},
    ],
)
def test_an_institution_counts_wherever_it_stands(dataset, roster, row):
    row = {"authors": "Uma Senn; Per Lund; Eli Roe"} | row
    assert barred(dataset, roster, **row) == {"ana": "institution"}


def test_an_institution_of_one_word_counts_beside_a_name(dataset, roster):
    assert barred(dataset, roster, authors="Uma Senn, Vellsoft") == {"rob": "institution"}


def test_a_line_of_the_roster_gives_an_address_and_an_affiliation(dataset):
    lines = ["Dr Robert Pike (Weir University)", "Zoë Müllner <z9@example.org>", "Ivo Brekk - Weir"]
    Path("roster.txt").write_text("\n".join(lines), encoding="utf-8")
    roster = Roster.from_file(Path("roster.txt"), dataset)
    assert dataset.vertices[roster.vertices].tolist() == ["rob", "zoe", "ivo"]
    found = barred(dataset, roster, authors="Uma Senn, Weir University", email="z9@example.org")
    assert found == {"zoe": "author", "rob": "institution"}


NEW = pd.DataFrame(
    {"id": [1, 2, 3], "title": ["Wax", "Combs", "Drones"], "status": ["", "", "Withdrawn"]}
)


def listed(dataset, text, roster=None):
    if isinstance(text, str):
        Path("list.csv").write_text(text, encoding="utf-8")
    new = Submissions(NEW, dataset)
    found = read_forbidden_pairs(
        ["list.csv" if isinstance(text, str) else text], new, roster, "utf-8"
    )
    return [(new.ids[paper], dataset.vertices[vertex]) for paper, vertex in found.pairs]


@pytest.mark.parametrize(
    "text",
    [
        "paper,reviewer\n1,Dr Ivo Brekk <i@example.org>\n2,\n3,Robert Pike\n2.0,Zoe Mullner (Esk)",
        "Submission ID;Reviewer Name;Why\n#１;Brekk;adviser\n2;zmullner@example.org;friend",
        "id,title,reviewer\n1,Combs,Zoe Mulner\n2,WAX,Ivan Brekk\n3,Wax,Uma Senn",
        "paper,reviewer,reviewer 2,note\n1,Uma Senn,ivo,\n2,Per Lund,,and Zoë Müllner",
        "reviewer,paper 1,paper 2\nIvo Brekk,3,1\nZoe Mullner,2,",
        "paper,reviewer\nPapers 1 and 3,Ivo Brekk\nPaper #2,Zoe Mullner",
        'paper,conflicts\n1,"Uma Senn, Ivo Brekk"\n2,Z. Müllner and Per Lund',
        "member #,member name,submission #,bid\n5,Ivo Brekk,1,conflict\n5,Ivo Brekk,2,yes\n"
        "6,Zoe Mullner,2,Conflict\n6,Zoe Mullner,1,no",
        "paper,title,first,last,email,preference,conflict\n1,Wax,Ivo,Brekk,a@example.org,,conflict\n"
        "2,Combs,Zoe,Mullner,b@example.org,-100,\n2,Combs,Ivo,Brekk,a@example.org,-5,",
    ],
)
def test_a_listed_conflict_is_applied_to_whomever_it_may_mean(dataset, text):
    assert listed(dataset, text) == [("1", "ivo"), ("2", "zoe")]


def test_a_listed_paper_is_known_by_the_start_of_its_title(dataset):
    titles = ["The wax of honey bees in winter", "The wax of honey bees in summer, by hive"]
    new = Submissions(pd.DataFrame({"title": titles}), dataset)

    def papers(title):
        pairs = pd.DataFrame({"paper": [title], "reviewer": "ivo"})
        return read_forbidden_pairs([pairs], new, None, "utf-8").pairs[:, 0].tolist()

    assert papers("The wax of honey bees in summer…") == [1]
    with pytest.raises(softdhn.InputError, match="of none of the new papers"):
        papers("The wax of honey bees")


def test_conflicts_by_address_and_on_several_sheets(dataset, roster):
    first, second = (
        [["paper", "email"], [1, "r0@example.org"]],
        [["title", "name"], ["Combs", "zoe"]],
    )
    path = workbook("list.xlsx", Declared=first, Found=second)
    assert listed(dataset, path, roster) == [("1", "ivo"), ("2", "zoe")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("paper,reviewer\n1,r0@example.org", "who 'r0@example.org' is.*an email column"),
        ("paper,reviewer\n1,17", "row 2: cannot tell who '17' is"),
        ("paper,reviewer\n1,Weir University", "cannot tell who 'Weir University' is"),
        ("paper,reviewer\n1,Robert", "cannot tell who 'Robert' is"),
        ("paper,reviewer\n1,Uma Senn\n,Ivo Brekk", "row 3: the paper is blank"),
        ("paper,title,reviewer\n1,Combs,Ivo Brekk", "the paper '1' is not titled 'Combs'"),
        ("id,title,reviewer\n1,Honey,Ivo Brekk", "'Honey' is the id or title of none"),
        ("paper,reviewer,bid\n1,Ivo Brekk,befangen", "the bid 'befangen' is not"),
        ("submission #,member #\n1,5", "cannot tell who '5' is"),
    ],
)
def test_a_listed_conflict_that_may_mean_anyone_stops_the_run(dataset, text, message):
    with pytest.raises(softdhn.InputError, match=message):
        listed(dataset, text)


@pytest.mark.parametrize("byline", ["", "Anonymous Author(s)", "Uma Senn et al.", "u@example.org"])
def test_missing_authors_stop_the_run_unless_conflicts_are_given(committee, new, byline):
    new.loc[2, "authors"] = byline
    with pytest.raises(softdhn.InputError, match=r"review them: s3. .*--conflicts none"):
        softdhn.match(committee, new, encoder="none")
    result = softdhn.match(committee, new, per_paper=1, encoder="none", conflicts="none")
    assert result.assignments["hyperedge"].tolist() == ["007", "s2", "s3"]


def test_a_rosters_limit_counts_and_a_column_that_matters_is_not_passed_over(committee, new):
    def match(header):
        Path("r.csv").write_text(f"name,{header}\nMara Quill,0\nAda Dunmore,2\nOdile Pike,2\n")
        return softdhn.match(committee, new[:2], roster="r.csv", per_paper=1, encoder="none")

    assert "Quill, Mara" not in match("Review limit").assignments["name"].tolist()
    with pytest.warns(match="were not read: Room"):
        assert "Quill, Mara" in match("Room").assignments["name"].tolist()
    for header in ("Other conflicts", "max per week"):
        with pytest.raises(softdhn.InputError, match=f"column '{header}' is not read"):
            match(header)


def test_a_conflict_that_a_submission_declares_is_applied_or_stops_the_run(committee):
    paper = {"pid": 4, "title": "Sea ice", "authors": [{"first": "Uma", "last": "Senn"}]}
    Path("new.json").write_text(json.dumps([paper | {"pc_conflicts": {"q7@example.org": True}}]))
    with pytest.raises(softdhn.InputError, match=r"'q7@example.org' in its column 'pc_conflicts'"):
        softdhn.match(committee, "new.json", encoder="none")
    Path("r.csv").write_text("name,email\nMara Quill,q7@example.org\nOdile Pike,p@example.org\n")
    result = softdhn.match(committee, "new.json", roster="r.csv", per_paper=1, encoder="none")
    assert result.assignments["name"].tolist() == ["Pike, Odile"]


def test_a_systems_json_keeps_its_ids_and_counts_what_was_withdrawn(committee):
    def note(id, venue):
        fields = {"title": f"Sea ice {id}", "authors": ["Mara Quill"], "venueid": venue}
        return {"id": id, "content": {key: {"value": value} for key, value in fields.items()}}

    notes = [note("xA", "W/Submission"), note("xB", "W/Desk_Rejected_Submission")]
    Path("notes.json").write_text(json.dumps({"notes": notes}))
    result = softdhn.match(committee, "notes.json", per_paper=1, encoder="none")
    assert result.conflicts[["hyperedge", "name", "cause"]].to_numpy().tolist() == [
        ["xA", "Quill, Mara", "author"]
    ]
    assert "desk-rejected: 1 paper (xB)" in result.summary


@pytest.mark.parametrize("has_one_name", [True, False])
def test_memory_follows_the_pairs_and_not_their_square(has_one_name):
    """A merge of each author with each namesake or co-author would take over 50 MiB here."""
    surnames = ["Ash" + "".join(chr(97 + int(digit)) for digit in f"{k:03}") for k in range(800)]
    names = ["A. Ash" if has_one_name else f"Ada {surname}" for surname in surnames]
    people = pd.DataFrame({"vertex": surnames, "name": names})
    dataset = softdhn.dataset_from_frames(people[["vertex"]].assign(hyperedge="p"), vertices=people)
    papers = pd.DataFrame({"title": ["Wax", "Combs"], "authors": "; ".join(names)})
    new = Submissions(papers, dataset)
    tracemalloc.start()
    rows = find_conflicts(new).rows
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(rows) == 2 * 800
    assert peak < 25 * 2**20


def test_a_new_kind_of_conflict_is_one_function(dataset, monkeypatch):
    monkeypatch.setattr("softdhn.profiles.matching.conflicts.CONFLICT_KINDS", dict(CONFLICT_KINDS))

    @conflict("chair")
    def chairs(facts, paper):
        yield facts.new.dataset.vertices.get_indexer(["ivo", "zoe"]), "Chairs the track"

    causes = barred(dataset, authors="Ivo Brekk")
    assert causes == {"ivo": "author", "pal": "co-author", "zoe": "chair"}
