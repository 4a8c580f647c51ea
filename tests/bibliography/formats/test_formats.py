import gzip
import io
import json
import random
import warnings
import zipfile
from pathlib import Path

import pytest

from softdhn import InputError, import_bibliography
from softdhn.bibliography.formats.dialects import TABLES, Dialect
from softdhn.bibliography.formats.recognition import is_bibliography
from softdhn.utils.errors import SoftdhnWarning
from tests.bibliography import written
from tests.bibliography.written import EXPORTS, LINKS, PAPERS, WITH_LINKS, table
from tests.samples import links_of, members_of


def titles(dataset):
    return dict(zip(dataset.hyperedges, dataset.hyperedge_names, strict=True))


def links_by_title(dataset):
    return {(titles(dataset)[a], titles(dataset)[b]) for a, b in links_of(dataset)}


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("name", EXPORTS)
def test_every_format_gives_the_papers_people_and_links(read, name):
    content, kind = EXPORTS[name]
    dataset = read({name: content}, topic="venue")
    assert dataset.notes[0].startswith(f"{name} is {kind}")
    assert is_bibliography(Path(name))
    names = dict(zip(dataset.vertices, dataset.vertex_names, strict=True))
    assert len(names) == 3
    surnames = {
        titles(dataset)[paper]: {
            s for v in vertices for s in ("Küster", "van Loon", "Marsh") if s in names[v]
        }
        for paper, vertices in members_of(dataset).items()
    }
    assert surnames == {p.title: {s for s, _, _ in p.authors} for p in PAPERS}
    assert links_by_title(dataset) == (LINKS if name in WITH_LINKS else set())
    assert dataset.bins.names == ["Hives, Combs", "Wax Notes"]
    assert dataset.hyperedge_attributes.column_names == ["text"]


def test_the_forms_of_web_of_science_give_one_dataset(read):
    forms = [name for name, (_, kind) in EXPORTS.items() if kind.startswith("Web of Science")]
    datasets = [read({name: EXPORTS[name][0]}, topic="subjects") for name in forms]
    assert len({dataset.fingerprint for dataset in datasets}) == 1


@pytest.mark.parametrize("name", ["2023.csv", "tagged.ciw", "page.json", "a.bib"])
def test_the_text_is_the_title_and_the_abstract_without_its_copyright(read, name):
    dataset = read({name: EXPORTS[name][0]}, topic="keywords" if name == "2023.csv" else None)
    assert dataset.hyperedge_attributes.text.tolist() == [f"{p.title} {p.abstract}" for p in PAPERS]
    assert dataset.hyperedge_details["year"].tolist() == [str(p.year) for p in PAPERS]


def test_latex_becomes_letters(read):
    authors = r"""G{\'o}mez, Mar{\'\i}a and \v{S}ef{\v c}{\'{\i}}k, {\L}ukasz and
        Fran\c{c}ois {\O}st and {Bees and Wasps Ltd} and others"""
    title = r"{DNA} \& \emph{Apis}, 5\% of $\alpha$ & co"
    entry = f"@book{{k, author={{{authors}}}, title={{{title}}}}}"
    dataset = read({"a.bib": entry})
    assert set(dataset.vertex_names) == {
        *("Gómez, María", "Šefčík, Łukasz", "François Øst"),
    }
    assert dataset.hyperedge_names.tolist() == ["DNA & Apis, 5% of α & co"]


def test_archives_folders_and_joined_files(read):
    expected = read({"a.txt": written.wos_tabs(rows := written.wos_rows())}).fingerprint
    first, second = "\ufeff" + written.wos_tabs(rows[:2]), "\ufeff" + written.wos_tabs(rows[2:])
    others = {"__MACOSX/._a.txt": b"\0\5", "d/a.pdf": b"%PDF\xff\xfe\xfa", "d/README.txt": "Hi"}
    archive = zipped(
        {"d/1.txt": first, "d/2.txt.gz": gzip.compress(second.encode("utf-16")[2:])} | others
    )
    dataset = read({"a.zip": archive})
    assert dataset.fingerprint == expected
    assert "ignored: a.zip/d/README.txt, a.zip/d/a.pdf" in " ".join(dataset.notes)
    zipfile.ZipFile("a.zip").extractall("unzipped")
    assert import_bibliography("unzipped").fingerprint == expected
    assert read({"joined.txt": first + second}).fingerprint == expected


def test_scopus_rows_that_are_too_wide_or_badly_quoted_are_mended(read):
    text = table(written.scopus_rows(2016))
    expected = read({"a.csv": text})
    wide = text.replace("Wax,,", 'Wax,One fund.,"Another, too.",A third.,')
    assert wide != text
    assert read({"a.csv": wide}).fingerprint == expected.fingerprint
    assert read({"a.csv": text.replace('""', '"')}).fingerprint == expected.fingerprint


def test_a_quotation_mark_is_text_in_web_of_science(read):
    rows = written.wos_rows()
    rows[0]["TI"], rows[2]["AB"] = '"Drift', 'an inch, 1"'
    dataset = read({"a.txt": written.wos_tabs(rows)}, topic="subjects")
    assert (dataset.hyperedge_names[0], len(dataset.labelled)) == ('"Drift', 3)


SCOPUS = table(written.scopus_rows(2023))
WORKS = list(map(json.dumps, written.openalex_works()))


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.csv", SCOPUS[:-40], "row 5"),
        ("a.csv", SCOPUS.replace(",2-s2.0-2", ',"2-s2.0-2'), "row 3"),
        ("a.csv", SCOPUS.replace("Wax Notes,13", "Wax, Notes,13").replace("Funding", "F"), "row 3"),
        ("a.csv", SCOPUS.replace("Wax Notes,13", "Wax, Notes,13"), "row 3"),
        ("a.txt", written.wos_tabs(written.wos_rows()).removesuffix("WOS:004\t\r\n")[:-9], "row 5"),
        ("a.txt", written.wos_tagged(written.wos_rows()).replace("ER\n", "", 1), "line 3"),
        ("a.ris", written.ris().removesuffix("ER  -\n"), "line 42"),
        ("a.txt", written.wos_tagged(written.wos_rows()).replace("PT J\n", "", 1), "line 3"),
        ("a.bib", written.bibtex().replace("Hive.1}", "Hive.1{", 1), "line 4"),
        ("a.jsonl", "\n".join([WORKS[0][:300], *WORKS[1:]]), "line 1"),
        ("a.json", f"[{', '.join(WORKS)}"[:-30], "record 4 and on"),
    ],
    ids=range(11),
)  # fmt: skip
def test_a_damaged_record_stops_the_import_unless_it_is_to_be_skipped(read, name, text, place):
    with pytest.raises(InputError, match=f"{name}, {place}: .* --skip-damaged"):
        read({name: text})
    with pytest.warns(SoftdhnWarning, match=f"{name}, {place}: "):
        dataset = read({name: text}, skip_damaged=True)
    assert len(dataset.hyperedges) == 3
    assert f"damaged records of {name}, dropped: 1" in dataset.notes


def test_the_rest_of_a_broken_row_and_a_total_are_no_papers(read):
    text = written.wos_tabs(written.wos_rows()).replace("Küster, A; ", "Küster,\nA; ")
    with pytest.warns(SoftdhnWarning, match="row 2: .*; row 3: "):
        assert len(read({"a.txt": text}, skip_damaged=True).hyperedges) == 3
    dataset = read({"a.csv": SCOPUS + "Total" + "," * 13})
    assert len(dataset.hyperedges) == 4
    assert "rows of totals, dropped: 1" in dataset.notes


@pytest.mark.parametrize(
    "content",
    ["user,item,rating\n1,2,3\n", "", '{"a": 1}', b"%PDF-1.4\n\xe2\xe3\xcf\xd3"],
    ids=range(4),
)
def test_an_unknown_file_gets_one_line_on_what_is_read(not_imported, content):
    message = not_imported("bibliography", {"a.txt": content})
    assert "a.txt is not an export of a known kind" in message
    assert all(name in message for name in ("Scopus", "Web of Science", "RIS", "BibTeX"))
    assert not is_bibliography(Path("a.txt"))


def test_a_format_can_be_stated(imported, not_imported):
    files = {"a.csv": 'Authors\n"Marsh C, Loon B; The Swarm Study."\n'}
    assert "known kind" in not_imported("bibliography", files)
    assert "Did you mean 'pubmed'" in not_imported("bibliography", files, "--format", "pubmd")
    assert "of the format ris" in not_imported("bibliography", files, "--format", "ris")
    dataset = imported("bibliography", files, "--format", "PubMed")
    assert dataset.vertex_names.tolist() == ["Loon B", "Marsh C"]
    assert "a.csv is PubMed, CSV: 1 record," in imported.printed


def test_another_encoding_is_asked_for(read):
    files = {"a.csv": SCOPUS.encode("cp1252")}
    with pytest.raises(InputError, match=r"a.zip/a.csv is not utf-8"):
        read({"a.zip": zipped(files)})
    assert "Küster, Ada" in read(files, encoding="cp1252").vertex_names


@pytest.mark.parametrize(
    "name", ["2016.csv", "tabs.txt", "tagged.ciw", "list.json", "a.ris", "a.bib", "a.nbib"]
)
def test_any_damage_gives_a_dataset_or_one_line(read, name):
    draw = random.Random(name)
    for _ in range(8):
        text = EXPORTS[name][0]
        for _ in range(draw.randint(1, 12)):
            start = draw.randrange(len(text))
            added = draw.choice(
                ['"', "\n", "\t", ",", ";", "{", "}", "\\", "@", " - ", "\0", "ER\n", ""]
            )
            text = text[:start] + added + text[start + draw.choice([0, 1, 30]) :]
        try:
            with warnings.catch_warnings(action="ignore", category=SoftdhnWarning):
                assert len(read({name: text}).vertices) > 0
        except InputError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("mark", ["\xa0\xa0-\xa0", "  – "])
@pytest.mark.parametrize("record", ["TY  - JOUR\n{}ER  - \n", "PMID- 1\n{}"])
def test_tags_that_were_pasted_from_a_page(read, record, mark):
    dataset = read({"a.txt": record.format(f"AU  - Orlo, T.\nTI{mark}Moss on slate\n")})
    assert [*dataset.vertex_names, *dataset.hyperedge_names] == ["Orlo, T.", "Moss on slate"]


def test_a_header_in_another_encoding_names_that_cause(read):
    files = {"cnki.csv": "Title-题名,Author-作者\n海冰,王伟\n".encode("gbk")}
    with pytest.raises(InputError, match="not utf-8 text either; see --encoding"):
        read(files)
    assert read(files, encoding="gbk").vertex_names.tolist() == ["王伟"]


@pytest.mark.parametrize(
    "text",
    [
        "%0 Journal Article\n%T Sea ice\n%K \n%A Ash, Ada\n%D 2020\n",
        "RT Journal Article\nT1 Sea ice\nK1 \nA1 Ash, Ada\nYR 2020\n",
        "ID: CN-1\nTI: Sea ice\nKY: \nAU: Ash, Ada\nYR: 2020\n",
        "TY  - JOUR\nTI  - Sea ice\nKW  - \nAU  -Ash, Ada\nPY  - 2020\nER  - \n",
    ],
)
def test_an_empty_field_or_a_missing_space_loses_nothing_of_a_tagged_record(read, text):
    dataset = read({"a.txt": text})
    assert dataset.vertex_names.tolist() == ["Ash, Ada"]
    assert dataset.hyperedge_details["year"].tolist() == ["2020"]


def test_a_paper_with_addresses_and_no_author_is_kept(read):
    header = "Document Title,Authors,Author Affiliations,IEEE Terms\n"
    dataset = read({"a.csv": header + "Preface,,Tarn University,\nSea ice,A. Ash,,\n"})
    assert sorted(dataset.hyperedge_names) == ["Preface", "Sea ice"]


def test_a_new_table_format_is_one_entry(read, monkeypatch):
    dialect = Dialect("Tarn", authors=("Writers",), marks=("Tarn No",), title=("Heading",))
    monkeypatch.setitem(TABLES, "tarn", dialect)
    dataset = read({"a.csv": 'Tarn No,Heading,Writers\n1,Sea ice,"Ash, Ada; Elm, Bo"\n'})
    assert dataset.vertex_names.tolist() == ["Ash, Ada", "Elm, Bo"]
    assert dataset.notes[0].startswith("a.csv is Tarn, CSV: 1 record")


def test_a_year_that_a_spreadsheet_shows_with_an_exponent_is_read(read):
    dataset = read({"a.csv": "Title,Authors,Year\nSea ice,Ada Ash,2.017E+03\n"})
    assert dataset.hyperedge_details["year"].tolist() == ["2017"]
