"""Screening tools, reference managers and scripts' dumps. Every name and title is invented."""

import json
import warnings

import pytest

from softdhn import InputError
from softdhn.data.assembly import dataset_to_frames
from softdhn.utils.errors import SoftdhnWarning
from tests.bibliography.written import table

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


@pytest.mark.parametrize(
    "cell",
    [
        "Ines Dray / Omar Tolk",
        "Ines Dray + Omar Tolk",
        "Ines Dray、Omar Tolk",
        "Ines Dray；Omar Tolk",
        "Prof. Ines Dray, Omar Tolk, PhD",
        "Ines Dray1,2, Omar Tolk2*",
        "Ines Dray <ines@example.org> und Omar Tolk",
        "Ines Dray (Tarn University, Peru), Omar Tolk (Fell College, Norway)",
    ],
)
def test_a_typed_byline_is_read_as_its_people(read, cell):
    rows = [{"Title": KELP, "Authors": cell}, {"Title": PEAT, "Authors": "Tolk, Omar"}]
    dataset = read({"a.csv": table(rows)})
    assert dataset.vertices.sort_values().tolist() == ["dray, ines", "tolk, omar"]
    assert dataset.hypergraph.incidence.nnz == 3
    if "Tarn" in cell:
        members = dataset.memberships.dropna(subset="institutions").sort_values("position")
        assert members["institutions"].tolist() == ["Tarn University", "Fell College"]


def test_a_list_under_one_tag_is_split_and_a_bodys_name_is_not(read):
    names = ["Ines Dray and Omar Tolk", "Ministry of Kelp and Inland Fisheries"]
    record = "".join(f"AU  - {name}\n" for name in names)
    dataset = read({"a.ris": f"TY  - JOUR\n{record}TI  - {KELP}\nER  - \n"})
    assert set(dataset.vertex_names) == {"Ines Dray", "Omar Tolk", names[1]}


def test_names_with_nothing_between_them_stop_the_import(read):
    def papers(cell):
        rows = [{"Title": f"{KELP} {n}", "Authors": cell.format("a" * n)} for n in range(40)]
        return {"a.csv": table(rows)}

    with pytest.raises(InputError, match="seem to be whole lists"):
        read(papers("Dray Ines Tolk{} Omar"))
    assert read(papers("Dray Tolk{}, Ines Maria;")).hypergraph.incidence.nnz == 40


@pytest.mark.parametrize("mark", ["DOI", "EID"])  # of any table, and of Scopus
def test_a_column_is_read_under_another_name(read, mark):
    row = {"Authors": "Dray I", mark: "10.5555/k", "Paper_Title": KELP, "Jahr": 2017}
    row |= {"Summary text": "Ice.", "Author affiliation": "Tarn University, Peru"}
    dataset = read({"a.csv": table([row])})
    details = dataset.hyperedge_details.loc[0, ["name", "year", "institutions"]]
    assert details.tolist() == [KELP, "2017", "Tarn University"]
    assert texts(dataset) == [f"{KELP} Ice."]
    assert "a.csv: the column 'jahr' is read as year" in dataset.notes


def test_an_unread_column_of_text_stops_the_import_and_the_others_are_named(read):
    row = {"Authors": "Dray I", "Title": KELP, "Has abstract": "no", "When": 2017, "Shelf": "B"}
    with pytest.raises(InputError, match=r"'kurz' was not read.* name it 'abstract'"):
        read({"a.csv": table([row | {"Kurz": "ice " * 50, "Has abstract": ""}])})
    with pytest.warns(SoftdhnWarning, match="'when' was not read|'has abstract' was not read"):
        dataset = read({"a.csv": table([row])})
    assert "a.csv: columns that were not read: has abstract, shelf, when" in dataset.notes


@pytest.mark.parametrize(
    ("column", "message"),
    [("Lens ID", "is from Lens, but has no column of authors"), ("Wer", "name it 'Authors'")],
)
def test_a_table_with_no_authors_is_told_so(read, column, message):
    with pytest.raises(InputError, match=message):
        read({"a.csv": table([{column: "x", "Title": KELP}])})


@pytest.mark.parametrize("last", ["Total,,", "Total", "```"])
def test_a_last_row_that_is_no_paper_is_no_damage(read, last):
    dataset = read({"a.csv": f'Title,Authors,Year\n{KELP},Dray I,"2,017"\n{last}\n'})
    assert dataset.hyperedge_details[["name", "year"]].to_numpy().tolist() == [[KELP, "2017"]]


def test_the_command_skips_damage_when_it_is_told_to(imported, not_imported):
    files = {"a.csv": f"Title,Authors\n{KELP},Dray I\n{PEAT},Tolk,O,P\n"}
    assert "a.csv, row 3" in not_imported("bibliography", files)
    assert imported("bibliography", files, "--skip-damaged").hyperedge_names.tolist() == [KELP]


def test_a_web_of_science_file_saved_again_may_have_line_breaks_in_a_cell(read):
    rows = [
        f'J\tDray, I\t{KELP}\t"Ice.\n\nA ""thaw""."\tWOS:1',
        f'J\tTolk, O\t"{PEAT}\tWet.\tWOS:2',
    ]
    dataset = read({"a.txt": "\n".join(["PT\tAU\tTI\tAB\tUT", *rows])})
    assert texts(dataset) == [f'{KELP} Ice. A "thaw".', f'"{PEAT} Wet.']


def texts(dataset):
    return dataset_to_frames(dataset).frames["hyperedges"]["text"].tolist()


def test_crossrefs_subtitles_paragraphs_groups_and_written_references(read):
    first, second = each(csl)
    first["subtitle"] = ["a long look"]
    first["abstract"] = (
        "<jats:title>Abstract</jats:title><jats:sec><jats:title>Aim</jats:title>"
        "<jats:p>Kelp takes CO<jats:sub>2</jats:sub>.</jats:p></jats:sec><jats:p>Ice.</jats:p>"
    )
    first["author"].append({"name": "Shore Watchers"})
    first["reference"] = [{"author": "Tolk", "article-title": PEAT, "year": "2019"}]
    dataset = read({"a.json": json.dumps({"message": {"items": [first, second]}})})
    assert sorted(texts(dataset)) == [f"{KELP}: a long look Aim Kelp takes CO2. Ice.", PEAT]
    assert sorted(dataset.vertex_names) == ["Dray, Ines", "Tolk, Omar"]
    assert len(dataset_to_frames(dataset).frames["links"]) == 1


@pytest.mark.parametrize("more", [{}, {"externalIds": {"DOI": "10.5555/k"}}])
def test_semantic_scholars_references_are_matched_by_its_ids(read, more):
    first, second = dumped(lambda name: {"name": name})
    first["paperId"], second["paperId"] = "a1f", "b2e"
    second["references"] = [{"paperId": None, "title": "Lost"}, {"paperId": "a1f"} | more]
    dataset = read({"a.json": json.dumps({"data": [first, second]})})
    titles = dict(zip(dataset.hyperedges, dataset.hyperedge_names, strict=True))
    links = dataset_to_frames(dataset).frames["links"][["source", "target"]]
    assert links.map(titles.get).to_numpy().tolist() == [[PEAT, KELP]]


@pytest.mark.parametrize(
    ("cell", "institutions"),
    [
        ("Tarn University, Peru|Fell College, Norway", ["Tarn University", "Fell College"]),
        ("|['Tarn University', 'Fell College']", ["", "Tarn University; Fell College"]),
        ("Tarn University, Peru|Fell College|Fell College", ["", ""]),
    ],
)
def test_openalexs_flat_addresses_are_the_authors_or_else_the_papers(read, cell, institutions):
    row = {"title": KELP, "authorships.author.display_name": "Ines Dray|Omar Tolk"}
    dataset = read({"a.csv": table([row | {"authorships.raw_affiliation_strings": cell}])})
    members = dataset.memberships.sort_values("position")
    assert members["institutions"].fillna("").tolist() == institutions
    assert dataset.hyperedge_details["institutions"][0] == "Tarn University; Fell College"


@pytest.mark.parametrize(
    "tags",
    [
        ("RT Journal Article", "T1 ", "A1 ", "AD ", "YR "),
        ("{Reference Type}: Thesis", "{Title}: ", "{Author}: ", "{Author Address}: ", "{Year}: "),
        ("SrcDatabase-来源库: 期刊", "Title-题名: ", "Author-作者: ", "Organ-单位: ", "Year-年: "),
        (None, "Title-题名", "Author-作者", "Organ-单位", "Year-年"),
    ],
)
def test_cnkis_formats(read, tags):
    start, *names = tags
    papers = [
        ("冬季冰下的海带", "沈霁舟;陆听澜;", "云泽大学海洋学院;", "2017"),
        ("泥炭与地下水位", "沈霁舟", "云泽大学冰川研究所;", "2019"),
    ]
    rows = [dict(zip(names, paper, strict=True)) for paper in papers]
    records = (f"{start}\n" + "".join(f"{k}{v}\n" for k, v in row.items()) for row in rows)
    dataset = read({"a.txt": "\n".join(records) if start else table(rows)})
    assert sorted(dataset.vertex_names) == ["沈霁舟", "陆听澜"]
    details = dataset.hyperedge_details.sort_values("year")[["name", "institutions", "year"]]
    assert details.to_numpy().tolist() == [[t, "云泽大学", year] for t, _, _, year in papers]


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
