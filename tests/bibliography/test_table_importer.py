import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from softdhn.bibliography.table_importer import Columns, import_table
from tests.bibliography.written import EXPORTS
from tests.samples import labels_of, links_of, members_of

PAPERS = """\
ID,Authors,Cites,Venue,Title,Impact
007,"Müller, J.; NA",7;missing,Vis,Seeing things,1.5
7,NA; =1+1;,,ML,Learning things,2
1e5,=1+1; New,007; 7,,,
"""
COLUMNS = ["--hyperedge", "id", "--members", "authors", "--links", "cites", "--topic", "venue"]
OPTIONS = [*COLUMNS, "--text", "title", "--features", "Impact"]
FRAME = pd.read_csv(io.StringIO(PAPERS), dtype=str, keep_default_na=False, na_values=[""])
TYPED = FRAME.astype({"Impact": float})


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def workbook(file):
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        pd.DataFrame({"About": ["An export"]}).to_excel(writer, sheet_name="cover")
        TYPED.to_excel(writer, sheet_name="papers", startrow=2, startcol=1, index=False)
        writer.sheets["papers"]["C6"].data_type = "s"  # it starts with =, but is no formula


def test_a_table_becomes_a_dataset(imported):
    dataset = imported("table", {"papers.csv": PAPERS}, *OPTIONS)
    assert members_of(dataset) == {
        "007": {"Müller, J.", "NA"},
        "7": {"NA", "=1+1"},
        "1e5": {"=1+1", "New"},
    }
    assert links_of(dataset) == {("007", "7"), ("1e5", "007"), ("1e5", "7")}
    assert labels_of(dataset) == {
        "Müller, J.": {"Vis": 1},
        "NA": {"ML": 0.5, "Vis": 0.5},
        "=1+1": {"ML": 1},
    }
    assert dataset.card.text_weighting == "tfidf"
    assert dataset.hyperedge_attributes.numbers["impact"].fillna(-1).tolist() == [1.5, -1, 2]
    assert "links to an unknown hyperedge, dropped: 1" in imported.printed


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": TYPED.to_csv(sep=";", decimal=",", index=False)},
        {
            "savedrecs.txt": FRAME.to_csv(sep="\t", index=False)
            .replace("\n", "\t\r\n")
            .replace("\t\r", "\r", 1)
        },
        {
            "a.csv": "\ufeffExported today\n\n"
            + PAPERS.replace("ID,Authors", " id ,AUTHORS")
            + "\n,,\n"
        },
        {"a.csv.gz": gzip.compress(PAPERS.encode())},
        {"a.parquet": saved(TYPED.to_parquet)},
        {"a.parquet": saved(TYPED.assign(Authors=FRAME["Authors"].str.split(";")).to_parquet)},
        {"a.xlsx": saved(workbook)},
        {"a.csv": FRAME[:2].to_csv(index=False), "b.csv": FRAME[1:].to_csv(index=False)},
        {
            "long.csv": FRAME.assign(Authors=FRAME["Authors"].str.split(";"))
            .explode("Authors")
            .to_csv(index=False)
        },
        {
            "a.csv": PAPERS.replace(",,,\n", ",,[No abstract available],\n").replace(
                "New", "New;[Anonymous]"
            )
        },
    ],
)
def test_other_forms_give_the_same_dataset(imported, files):
    expected = imported("table", {"papers.csv": PAPERS}, *OPTIONS).fingerprint
    assert imported("table", files, *OPTIONS).fingerprint == expected


def test_another_encoding_is_asked_for(imported, not_imported):
    files = {"a.csv": PAPERS.encode("cp1252")}
    assert "a.csv is not utf-8" in not_imported("table", files, *COLUMNS)
    assert "Müller, J." in imported("table", files, *COLUMNS, "--encoding", "CP1252").vertices


@pytest.mark.parametrize(("saved", "stated"), [("utf-16", "utf-8"), ("utf-8-sig", "cp1252")])
def test_a_file_that_is_marked_as_unicode_is_read_as_that(imported, saved, stated):
    files = {"a.csv": PAPERS.encode(saved)}
    assert "Müller, J." in imported("table", files, *COLUMNS, "--encoding", stated).vertices


def test_several_topics_share_a_hyperedge_and_rare_members_can_go(imported):
    rows = "Authors,Topics\na|b,x|y\na|c,X\n"
    options = [
        "--members",
        "Authors",
        "--topic",
        "Topics",
        "--separator",
        "|",
        "--min-hyperedges",
        2,
    ]
    assert labels_of(imported("table", {"a.csv": rows}, *options)) == {"a": {"X": 0.75, "y": 0.25}}


def test_known_histograms_replace_topics(imported, not_imported):
    Path("known.csv").write_text("Vertex;p;q\nNA;0,25;0,75\nNew;;\nnobody;1;1\n")
    options = [*COLUMNS, "--labels", "known.csv"]
    assert "known.csv, row 4: the vertex 'nobody'" in not_imported(
        "table", {"a.csv": PAPERS}, *options
    )
    Path("known.csv").write_text("Vertex;p;q\nNA;0,25;0,75\nNew;;\n")
    assert labels_of(imported("table", {"a.csv": PAPERS}, *options)) == {
        "NA": {"p": 0.25, "q": 0.75}
    }


def test_merged_rows_keep_all_their_text_and_a_wrong_separator_stops(imported, not_imported):
    rows = 'ID,Authors,Title\n1,"Ann, Bob",first half\n1,,second half\n'
    options = ["--hyperedge", "ID", "--members", "Authors", "--text", "Title"]
    assert "Pass --separator" in not_imported("table", {"a.csv": rows}, *options)
    dataset = imported("table", {"a.csv": rows}, *options, "--separator", ";")
    assert dataset.hyperedge_attributes.text.tolist() == ["first half second half"]
    assert members_of(dataset) == {"1": {"Ann, Bob"}}


@pytest.mark.parametrize(
    ("cells", "options", "advice", "answer"),
    [
        (["W8", "W9"], ["--links", "X"], "leave out --links", None),
        (
            ["Wax|Smoke", "Hive"],
            ["--topic", "X"],
            "--topic-separator '|'",
            ["--topic-separator", ""],
        ),
        (["NA", "EU"], ["--topic", "X"], "'NA' looks like a blank", ["--as-written", "NA"]),
        (["12%", "15"], ["--features", "X"], "15 has no percent sign", ["--as-written", "x"]),
        (["1", "2"], ["--features", "ID"], "'ID' holds ids", ["--as-written", "ID"]),
    ],
)
def test_a_column_with_two_meanings_stops_until_the_user_says_which(
    imported, not_imported, cells, options, advice, answer
):
    files = {"a.csv": f"ID,Who,X\n1,a;b,{cells[0]}\n2,b,{cells[1]}\n"}
    options = ["--hyperedge", "ID", "--members", "Who", *options]
    assert advice in not_imported("table", files, *options)
    if answer:
        assert imported("table", files, *options, *answer).suspicions == []


def test_topics_that_the_user_keeps_whole_stay_so_and_unread_columns_are_named(imported):
    files = {"a.csv": "Who,T,Funder\na;b,Wax; Smoke,x\nc,Wax,x\nd,Smoke,x\n"}
    dataset = imported("table", files, "--members", "Who", "--topic", "T", "--topic-separator", "")
    assert dataset.bins.names == ["Smoke", "Wax", "Wax; Smoke"]
    assert dataset.suspicions == []
    assert "no option names, ignored: Funder" in imported.printed


def test_references_are_matched_by_their_doi(imported):
    rows = "DI\tAU\tCR\n10.1000/AB\ta\t\n\tb\tLee J, 2001, NATURE, DOI 10.1000/ab; Kim, 1999\n"
    dataset = imported(
        "table", {"a.txt": rows}, "--hyperedge", "DI", "--members", "AU", "--links", "CR"
    )
    assert links_of(dataset) == {("row 1.2", "10.1000/AB")}


def test_written_references_are_matched_and_a_known_export_is_pointed_out(imported, not_imported):
    files = {"a.csv": EXPORTS["2025.csv"][0]}
    options = ["--hyperedge", "EID", "--members", "Author(s) ID", "--links", "References"]
    dataset = imported("table", files, *options)
    assert {(a[-1], b[-1]) for a, b in links_of(dataset)} == set(
        map(tuple, ["21", "31", "32", "43"])
    )
    assert dataset.hyperedge_names[3] == "A ledger of swarms in an orchard"
    assert "export of Scopus, which `softdhn data import bibliography`" in imported.printed
    message = not_imported(
        "table", {"a.ris": EXPORTS["a.ris"][0]}, "--members", "AU", "--overwrite"
    )
    assert "import bibliography" in message


@pytest.mark.parametrize(
    ("rows", "options", "topics"),
    [
        ("Who,Source title\na;b,Wax 1; Smoke 2\nc,Hive", [], ["Wax 1; Smoke 2", "Hive"]),
        ("Who,T\na;b,Wax; Smoke\nc,Hive", [], ["Smoke; Wax", "Hive"]),
        ("Who,T\na;b,Wax; Smoke\nc,Hive", ["--topic-separator", ""], ["Wax; Smoke", "Hive"]),
        ('Who,T\n"a,b","Wax, Smoke"\nc,Hive', ["--separator", ","], ["Wax, Smoke", "Hive"]),
        ('Who,T\n"a,b","y,x"\nc,x\nd,y', ["--separator", ","], ["x; y", "x", "y"]),
        ("Who,T\na|b,y;x\nc,x\nd,y", ["--separator", "|"], ["x; y", "x", "y"]),
        ("Who,T\na,x;y\nb,y\nc,z", ["--top-topics", 1], ["y", "y", ""]),
        ("Who,T\na,Vision.\nb,**vision**\nc,Vision\nd,Biol.", [], [*["Vision"] * 3, "Biol."]),
        ("Who,T\na,A*\nb,A", [], ["A*", "A"]),
        ("```csv\nWho,T,N\na,x,1\nb,y,2\nTotal,,3\n```\n", [], ["x", "y"]),
        ("Who,T\nShell,x\nTotal,y\n", [], ["x", "y"]),
        ('"","Who","T"\n"1","a","NA"\n"2","b",NA\n"3","c","x"\n', [], ["NA", "", "x"]),
    ],
    ids=range(12),
)
def test_topics_are_read_as_they_were_meant(tmp_path, rows, options, topics):
    (path := tmp_path / "a.csv").write_text(rows)
    names = {
        "--topic-separator": "topic_mark",
        "--separator": "separator",
        "--top-topics": "top_topics",
    }
    columns = Columns("Who", topic="Source title" if "Source" in rows else "T")
    source = import_table([path], columns, **({names[options[0]]: options[1]} if options else {}))
    assert source.assemble("a").topics.fillna("").tolist() == topics


@pytest.mark.parametrize(
    ("rows", "members", "links"),
    [
        (
            "10.4321/AB,a,\n10.4321/ab,b,\n2,c,doi:10.4321/Ab",
            {"10.4321/AB": "ab", "2": "c"},
            {("2", "10.4321/AB")},
        ),
        ("1,7;8,2.0\n2,7.0,\n1.0,9,", {"1": "789", "2": "7"}, {("1", "2")}),
        ("1.0,a,2\n2.0,b,", {"1": "a", "2": "b"}, {("1", "2")}),
        ("1.0,a,1.1\n1.1,b,", {"1.0": "a", "1.1": "b"}, {("1.0", "1.1")}),
        ("p,a,P|q\nP,b,\nq,c,", {"p": "a", "P": "b", "q": "c"}, {("p", "P"), ("p", "q")}),
    ],
)
def test_ids_in_two_forms_are_joined(imported, rows, members, links):
    options = ["--hyperedge", "id", "--members", "who", "--links", "to"]
    dataset = imported("table", {"a.csv": f"id,who,to\n{rows}"}, *options)
    assert members_of(dataset) == {key: set(names) for key, names in members.items()}
    assert links_of(dataset) == links


def test_the_irregular_rows_of_a_known_export_do_not_shift(imported):
    rows = 'AU\tFU\tFP\tWC\na\t"A fund\t"A fund\tBees\nb\t\t\tWax\n'
    dataset = imported("table", {"a.txt": rows}, "--members", "AU", "--topic", "WC")
    assert labels_of(dataset) == {"a": {"Bees": 1}, "b": {"Wax": 1}}
    rows = "Authors,Funding Text 1,Source,EID\na,One,Two,Bees,2-s2.0-1\nb,,Wax,2-s2.0-2\n"
    dataset = imported("table", {"a.csv": rows}, "--members", "Authors", "--topic", "Source")
    assert labels_of(dataset) == {"a": {"Bees": 1}, "b": {"Wax": 1}}


def test_labels_join_members_that_pandas_wrote(imported):
    Path("known.csv").write_text("vertex,p,q\n1.0,1,0\n2,0,1\n")
    files = {"a.csv": "id,who\na,1.0\na,2.0\n"}
    dataset = imported(
        "table", files, "--hyperedge", "id", "--members", "who", "--labels", "known.csv"
    )
    assert labels_of(dataset) == {"1": {"p": 1}, "2": {"q": 1}}


def test_a_spreadsheets_errors_are_blank_features(imported):
    files = {"a.csv": PAPERS.replace("1.5", "#DIV/0!")}
    dataset = imported("table", files, *OPTIONS)
    assert dataset.hyperedge_attributes.numbers["impact"].fillna(-1).tolist() == [-1, -1, 2]
    assert "read as blank, in a.csv: 1" in imported.printed


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (
            {"a.csv": PAPERS},
            ["--members", "Writers"],
            "names Writers; the likeliest header is: ID, Authors",
        ),
        ({"a.csv": PAPERS}, [*COLUMNS, "--text", "Venue"], "gives the answer away"),
        ({"a.csv": PAPERS}, [*COLUMNS, "--features", "Title"], "row 2: 'Seeing things'"),
        ({"a.csv": PAPERS}, ["--members", "Authors", "--links", "Cites"], "needs --hyperedge"),
        ({"a.csv": 'A,B\n"x\ny",1\n'}, ["--members", "A"], "row 2: 'x\\ny' spans lines"),
        ({"a.tsv": 'A\tT\nx\t"Big\ny\tdata"\n'}, ["--members", "A"], "stray quotation mark"),
        ({"a.csv": "A,B\n"}, ["--members", "A"], "names no member"),
        ({"a.xlsx": "not a workbook"}, ["--members", "A"], "as a workbook"),
        ({"a.xls": ""}, ["--members", "A"], "save it as .xlsx"),
        ({"a.csv": PAPERS}, [*COLUMNS, "--encoding", "morse"], "morse"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(not_imported, files, options, message):
    assert message in not_imported("table", files, *options)


def test_a_folder_is_never_replaced_by_accident(imported, not_imported):
    imported("table", {"a.csv": PAPERS}, *COLUMNS)
    assert "--overwrite" in not_imported("table", {"a.csv": PAPERS}, *COLUMNS)
    before = Path("out/members.parquet").read_bytes()
    not_imported("table", {"a.csv": "broken"}, *COLUMNS, "--overwrite")
    assert Path("out/members.parquet").read_bytes() == before
    Path("out/notes.txt").touch()
    assert "notes.txt" in not_imported("table", {"a.csv": PAPERS}, *COLUMNS, "--overwrite")


@pytest.mark.parametrize("seed", range(8))
def test_any_lists_survive(imported, seed):
    random = np.random.RandomState(seed)
    names = ["".join(random.choice(list("ab7, \"'|é"), 6)).strip() + "." for _ in range(20)]
    groups = {f"g{k}": set(random.choice(names, random.randint(1, 5))) for k in range(15)}
    cells = [random.choice([";", "; ", " ; "]).join(members) for members in groups.values()]
    text = pd.DataFrame({"id": list(groups), "who": cells}).to_csv(sep=random.choice(list(",;\t")))
    assert (
        members_of(imported("table", {"a.csv": text}, "--hyperedge", "id", "--members", "who"))
        == groups
    )


def test_vispubdata(imported, real_data):
    columns = [
        "--hyperedge",
        "Paper DOI",
        "--members",
        "Deduped author names",
        "--links",
        "References",
    ]
    dataset = imported("table", {real_data / "samples/vispubdata-1990-2015.csv.gz": None}, *columns)
    assert "4,888 vertices and 10,021 links" in imported.printed
    assert len(dataset.vertices) == 4888


def test_members_that_look_the_same_are_one(imported):
    text = "Authors\nDa\u0301sk R.;Orlo\xa0T.\nD\xe1sk R.;Orlo T.\n"
    dataset = imported("table", {"p.csv": text}, "--members", "Authors")
    assert list(dataset.vertices) == ["D\xe1sk R.", "Orlo T."]
