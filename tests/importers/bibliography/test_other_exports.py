"""Screening tools, reference managers and scripts' dumps. Every name and title is invented."""

import json
import warnings

import pytest

from softdhn import InputError
from softdhn.errors import SoftdhnWarning
from tests.importers.bibliography.written import table

KELP, PEAT = "Kelp under winter ice", "Peat and the water table"
ORCID = "0000-0001-0000-0007"


def two_rows(header, first, second, years=(2017, 2019), mark=","):
    rows = [(first, KELP, years[0], "Shore Notes"), (second, PEAT, years[1], "Shore Notes")]
    text = table([dict(zip(header, row, strict=True)) for row in rows])
    return text if mark == "," else "\n".join(mark.join(map(str, r)) for r in (header, *rows))


def each(record):
    papers = (KELP, 2017, [("Dray", "Ines"), ("Tolk", "Omar")]), (PEAT, 2019, [("Tolk", "Omar")])
    return [record(title, year, people) for title, year, people in papers]


def tagged(start, author, title, year, venue, end=""):
    return "\n".join(
        each(
            lambda t, y, people: (
                "\n".join(
                    [start.format(y), *(f"{author}{s}, {g}" for s, g in people), f"{title}{t}"]
                )
                + f"\n{year}{y}\n{venue}Shore Notes\n{end}\n"
            )
        )
    )


def csl(title, year, people):
    authors = [{"family": s, "given": g} for s, g in people]
    issued = {"date-parts": [[year, 3]]}
    return {"title": [title], "issued": issued, "author": authors, "container-title": "Shore Notes"}


def dumped(author):
    return each(
        lambda t, y, people: (
            {"Title": t, "year": y, "venue": "Shore Notes"}
            | {"authors": [author(f"{g} {s}") for s, g in people]}
        )
    )


def pubmed_xml(title, year, people):
    authors = "".join(
        f"<Author><LastName>{s}</LastName><ForeName>{g}</ForeName>"
        + f'<Identifier Source="ORCID">{ORCID}</Identifier>' * (s == "Dray")
        + f"<AffiliationInfo><Affiliation>University of {s}, Oslo, Norway</Affiliation>"
        "</AffiliationInfo></Author>"
        for s, g in people
    )
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{year}</PMID><Article><Journal><JournalIssue>"
        f"<PubDate><MedlineDate>{year} Jan-Feb</MedlineDate></PubDate></JournalIssue>"
        f"<Title>Shore Notes</Title></Journal><ArticleTitle><i>{title[:4]}</i>{title[4:]}"
        f"</ArticleTitle><AuthorList>{authors}<Author><CollectiveName>SHORE</CollectiveName>"
        "</Author></AuthorList></Article></MedlineCitation><PubmedData><ReferenceList><Reference>"
        '<ArticleIdList><ArticleId IdType="pubmed">2017</ArticleId></ArticleIdList></Reference>'
        "</ReferenceList></PubmedData></PubmedArticle>"
    )


def medline(title, year, people):
    authors = "".join(
        f"FAU - {s}, {g}\nAU  - {s} {g[0]}\n"
        + f"AUID- ORCID: {ORCID}\n" * (s == "Dray")
        + f"AD  - University of {s}, Oslo,\n      Norway.\n"
        for s, g in people
    )
    return f"PMID- {year}\nDP  - {year} Mar\nTI  - {title}\n{authors}JT  - Shore Notes\n\n"


def openalex(title, year, people):
    authorships = [
        {
            "author": {"id": None, "orcid": f"https://orcid.org/{ORCID}" if s == "Dray" else None},
            "raw_author_name": f"{g} {s}",
            "institutions": [{"display_name": f"University of {s}", "country_code": "NO"}],
        }
        for s, g in people
    ]
    place = {"source": {"display_name": "Shore Notes"}}
    work = {"title": title, "publication_year": year, "primary_location": place}
    return work | {"authorships": authorships}


def endnote_xml(title, year, people):
    authors = "".join(f"<author><style>{s}, {g}</style></author>" for s, g in people)
    return (
        f"<record><contributors><authors>{authors}</authors><secondary-authors><author>Ed, A."
        f"</author></secondary-authors></contributors><titles><title>{title}</title>"
        f"<secondary-title>Shore Notes</secondary-title></titles><dates><year>{year}</year></dates>"
        "</record>"
    )


def bibtex(authors):
    return f"""@proceedings{{late, title = {{Shore Notes}}, year = 2019}}
@article{{a, author = {{{authors}}}, title = "Kelp " # {{under winter ice}},
  journal = {{Shore Notes}}, EarlyAccessDate = {{MAY 2017}}, note = {{a \\{{wrapped\\
   }} brace, and # sign}}}}
@inproceedings{{b, author = {{Omar Tolk}}, title = {{{PEAT}}}, crossref = {{LATE}}}}"""


USUAL, BOTH = ("authors", "title", "year", "journal"), "Dray, Ines; Tolk, Omar"
FILES = {
    "covidence.csv": two_rows(("Authors", "Title", "Published Year", "Journal"), BOTH, "Tolk, O."),
    "cochrane.csv": two_rows(("Author(s)", "Title", "Year", "Source"), BOTH, "Tolk, O"),
    "ebsco.csv": two_rows(
        ("Author", "Article Title", "Publication Date", "Journal Title"),
        *(BOTH, "Tolk, Omar", ('="Oct2017"', "20190131")),
    ),
    "refworks.tsv": two_rows(
        ("Authors, Primary", "Title Primary", "Pub Year", "Periodical Full"),
        *("Dray,Ines;Tolk,Omar", "Tolk,Omar"),
        mark="\t",
    ),
    "springer.csv": two_rows(
        ("Authors", "Item Title", "Publication Year", "Publication Title"),
        *("Ines McDrayOmar Tolk", "Omar Tolk"),
    ),
    "days.csv": two_rows(
        ("Author", "Title", "Date", "Source"), BOTH, "Ｔｏｌｋ, O", (42800, 43500)
    ),
    "glued.csv": two_rows(USUAL, "Dray I. B.Tolk O.", "Tolk O."),
    "ampersand.csv": two_rows(USUAL, "The Shore Group; Dray, Ines & Tolk, Omar", "Tolk, Omar"),
    "python.csv": two_rows(USUAL, "['Dray, Ines', 'Tolk, Omar']", "[{'name': 'Omar Tolk'}]"),
    "scholar.csv": two_rows(USUAL, "I Dray, O Tolk, ...", "O Tolk…"),
    "lens.csv": two_rows(
        ("Author/s", "Title", "Publication Year", "Source Title"),
        *("Ines Dray; null Omar Tolk; null null", "Omar Tolk"),
    ),
    "openalex.csv": two_rows(("Author", *USUAL[1:3], "Source"), "I Dray|O Tolk", "O Tolk").replace(
        "Source", "Source,Citation count,Open access"
    ),
    "pybliometrics.csv": "eid,author_names,author_ids,title,coverDate,publicationName\n"
    f'2-s2.0-8,"{BOTH}",5;6,{KELP},2017-02-01,Shore Notes\n'
    f'2-s2.0-9,"Tolck, O.",6,{PEAT},2019-02-01,Shore Notes\n',
    "no-type.ris": tagged("DB  - {}", "AU  - ", "TI  - ", "PY  - ", "JO  - ", "ER  - "),
    "late.ris": tagged("DB  - {}", "AU  - ", "TI  - ", "TY  - JOUR\nPY  - ", "JO  - ", "ER  - "),
    "a.enw": tagged("%0 Journal Article", "%A ", "%T\xa0", "%D ", "%J "),
    "refworks.txt": tagged("RT Journal Article", "A1 ", "T1 ", "YR ", "JF "),
    "cochrane.txt": tagged("ID: CN-{}", "AU: ", "TI: ", "YR: ", "SO: "),
    "commas.bib": bibtex("Dray I, Tolk O, Shore Consortium"),
    "biblatex.bib": bibtex("family=Dray, given=Ines and {Kelp and Co Ltd} and Tolk, Omar"),
    "csl.json": json.dumps(each(csl), indent=1),
    "crossref.json": json.dumps({"status": "ok", "message": {"items": each(csl)}}),
    "crossref.jsonl": "\n".join(json.dumps({"message": work}) for work in each(csl)),
    "scholar.json": json.dumps({"data": dumped(lambda name: {"authorId": name, "name": name})}),
    "dump.json": json.dumps(dumped(str)),
    "endnote.xml": f"<xml><records>{''.join(each(endnote_xml))}</records></xml>",
    "pubmed.xml": '<?xml version="1.0"?>\n<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM" "absent.dtd">'
    f"<PubmedArticleSet>{''.join(each(pubmed_xml))}</PubmedArticleSet>",
    "a.nbib": "".join(each(medline)),
    "openalex.json": json.dumps({"meta": {"count": 900}, "results": each(openalex)}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_kind_gives_the_same_two_papers(read, name):
    with warnings.catch_warnings(action="error", category=SoftdhnWarning):
        dataset = read({name: FILES[name]})
    papers = dataset.hyperedge_details.assign(size=dataset.hypergraph.hyperedge_degrees.members)
    assert sorted(papers[["name", "year", "venue", "size"]].to_numpy().tolist()) == [
        [KELP, "2017", "Shore Notes", 2],
        [PEAT, "2019", "Shore Notes", 1],
    ]
    assert sorted("Dray" in each for each in dataset.vertex_names) == [False, True]
    assert not dataset.vertex_names.str.contains(r"[^A-Za-zＡ-ｚ,. ]|null|\.\.").any()


@pytest.mark.parametrize("name", ["pubmed.xml", "a.nbib", "openalex.json"])
def test_each_author_keeps_their_own_orcid_and_institution(read, name):
    dataset = read({name: FILES[name]})
    members = dataset.memberships
    assert set(members["countries"]) == {"NO"}
    for spelling, institution in zip(members["spelling"], members["institutions"], strict=True):
        assert institution.removeprefix("University of ") in spelling
    people = dataset.vertex_details.dropna(subset="orcid")
    assert [("Dray" in each.name, each.orcid) for each in people.itertuples()] == [(True, ORCID)]
    assert dataset.hypergraph.links.nnz == (name == "pubmed.xml")


def test_what_an_export_left_out_is_said(read):
    cut = "author lists that the export has cut short, so that authors are missing: "
    assert cut + "2" in read({"a.csv": FILES["scholar.csv"]}).notes
    partial = FILES["openalex.json"].replace('"title"', '"is_authors_truncated": true, "title"', 1)
    notes = " ".join(read({"a.json": partial}).notes)
    assert cut + "1" in notes
    assert "found 900 works, and these pages of it hold 2" in notes


@pytest.mark.parametrize("id", ["0", "99999"])
def test_an_id_that_unlike_papers_share_is_no_id(read, id):
    rows = [{"PMID": id, "Title": t, "Authors": a} for t, a in ((KELP, "Dray I"), (PEAT, "Tolk O"))]
    dataset = read({"a.csv": table(rows)})
    assert len(dataset.hyperedges) == 2
    assert not any("PMID" in each for each in dataset.hyperedges)


@pytest.mark.parametrize("cell", ["Ines Dray / Omar Tolk{}", "Dray Ines Tolk{} Omar"])
def test_a_missed_separator_gets_a_warning(read, cell):
    rows = [{"Title": f"{KELP} {n}", "Authors": cell.format("a" * n)} for n in range(40)]
    with pytest.warns(SoftdhnWarning, match="seem to be whole lists"):
        read({"a.csv": table(rows)})


def test_an_unread_column_is_named(read):
    row = {
        "Authors": "Dray I",
        "DOI": "10.5555/k",
        "Titel": KELP,
        "Jahr": 2017,
        "Kurz": "ice " * 50,
    }
    with pytest.warns(SoftdhnWarning) as caught:
        read({"a.csv": table([row])})
    assert [str(each.message).split("'")[1::2] for each in caught] == [
        *(["kurz", "abstract"], ["titel", "title"], ["jahr", "year"])
    ]


def test_a_copy_of_a_record_with_no_end_is_not_damage(read):
    record = f"PT J\nAU Dray, I\nTI {KELP}\n"
    with warnings.catch_warnings(action="error", category=SoftdhnWarning):
        dataset = read({"a.txt": f"{record}ER\n\n{record}PT J\nAU Tolk, O\nTI {PEAT}\nER\n"})
    assert len(dataset.hyperedges) == 2


def test_authors_may_have_only_ids(read):
    dataset = read({"a.csv": f"eid,author_names,author_ids,title\n2-s2.0-8,,5;6,{KELP}\n"})
    assert dataset.vertex_names.tolist() == ["scopus:5", "scopus:6"]


def test_text_inside_a_json_string_is_untouched(read):
    title = 'On "x":NaN in logs'
    work = {"title": title, "authors": ["Ines Dray"], "score": float("nan")}
    assert read({"a.json": json.dumps([work])}).hyperedge_names.tolist() == [title]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE x [<!ENTITY a "aa">]><xml><records>&a;</records></xml>', "entities"),
        ("<xml><records>" + "<record>" * 100_000, "nested more than 100 levels"),
    ],
    ids=["entities", "depth"],
)
def test_xml_with_entities_or_deep_nesting_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read({"a.xml": text})
