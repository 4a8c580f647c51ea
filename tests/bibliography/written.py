"""Four invented papers, written as each database exports them."""

import csv
import io
import json
from typing import NamedTuple

import pandas as pd


class Written(NamedTuple):
    number: int
    title: str
    authors: list[tuple[str, str, int]]  # surname, given name, id
    year: int
    venue: str
    subjects: list[str]
    cites: list[int]

    @property
    def doi(self):
        return f"10.4321/Hive.{self.number}"

    @property
    def volume(self):
        return self.year - 2000

    @property
    def page(self):
        return 100 * self.number + 1

    @property
    def abstract(self):
        return f'We count 50% of the bees, and "some" of the {self.number} others.'

    @property
    def cited(self):
        return [PAPERS[number - 1] for number in self.cites]

    def names(self, form, separator="; "):
        return separator.join(form.format(s=s, g=g, i=g[0], n=n) for s, g, n in self.authors)


ADA, BO, CY = ("Küster", "Ada", 71), ("van Loon", "Bo", 72), ("Marsh", "Cy", 73)
PAPERS = [
    Written(
        1, "Drift of bees between hives in a row", [ADA, BO], 2011, "Hives, Combs", ["Bees"], []
    ),
    Written(2, "Wax, pollen and the weight of a comb", [BO], 2013, "Wax Notes", ["Wax"], [1]),
    Written(
        3,
        "Smoke: does it calm a colony of bees?",
        [CY, ADA],
        2015,
        "Wax Notes",
        ["Bees", "Wax"],
        [1, 2],
    ),
    Written(4, "A ledger of swarms in an orchard", [CY], 2019, "Hives, Combs", ["Bees"], [3]),
]
LINKS = {(paper.title, other.title) for paper in PAPERS for other in paper.cited}


def table(rows, separator=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def scopus_reference(p, style):
    if style == 2016:
        where = f"({p.year}) Abbr., {p.volume} (2), pp. {p.page}-999"
        return f"{p.names('{s}, {i}.', ', ')}, {p.title} {where}"
    authors = p.names("{s} {i}.", ", " if style == 2023 else "; ")
    return f"{authors}, {p.title}, Abbr., {p.volume}, 2, pp. {p.page}-999, ({p.year})"


def scopus_rows(style, papers=PAPERS):
    return [
        {"Authors": p.names("{s} {i}.", ", " if style == 2016 else "; ")}
        | ({} if style == 2016 else {"Author full names": p.names("{s}, {g} ({n})")})
        | {
            "Author(s) ID": p.names("{n}", ";") + ";" * (style == 2016),
            "Title": p.title,
            "Year": p.year,
            "Source title": p.venue,
            "Volume": p.volume,
            "Page start": p.page,
            "DOI": p.doi,
            "Abstract": f"{p.abstract} © {p.year} Hive Press.",
            "Author Keywords": "; ".join(p.subjects),
            "Funding Text 1": "",
            "References": "; ".join(scopus_reference(other, style) for other in p.cited),
            "EID": f"2-s2.0-{p.number}",
        }
        for p in papers
    ]


def wos_rows(papers=PAPERS):
    return [
        {
            "PT": "J",
            "AU": p.names("{s}, {i}"),
            "AF": p.names("{s}, {g}"),
            "TI": p.title,
            "SO": p.venue,
            "AB": p.abstract,
            "CR": "; ".join(
                f"{o.authors[0][0].upper().replace(' ', '')} {o.authors[0][1][0]}, {o.year}, "
                f"ABBR, V{o.volume}, P{o.page}" + f", DOI {o.doi.upper()}" * (o.number == 2)
                for o in p.cited
            ),
            "PY": str(p.year),
            "VL": str(p.volume),
            "BP": str(p.page),
            "DI": p.doi,
            "WC": "; ".join(p.subjects),
            "UT": f"WOS:00{p.number}",
        }
        for p in papers
    ]


def wos_tabs(rows):
    return "".join("\t".join(row) + "\t\r\n" for row in [rows[0], *map(dict.values, rows)])


def wos_tagged(rows):
    def lines(tag, value):
        return value.split("; ") if tag in ("AU", "AF", "CR") else value.split(" ", 1)

    records = (
        "".join(f"{tag} " + "\n   ".join(lines(tag, v)) + "\n" for tag, v in row.items() if v)
        for row in rows
    )
    return "\ufeffFN A Citation Index\nVR 1.0\n" + "ER\n\n".join(records) + "ER\n\nEF\n"


def wos_workbook(suffix):
    header = "Publication Type|Authors|Author Full Names|Article Title|Source Title|Abstract|"
    header += "Cited References|Publication Year|Volume|Start Page|DOI|WoS Categories|"
    header += "UT (Unique WOS ID)"
    rows = [header.split("|")]
    rows += [[int(v) if v.isdigit() else v for v in row.values()] for row in wos_rows()]
    file = io.BytesIO()
    if suffix == ".xlsx":
        pd.DataFrame(rows).to_excel(file, header=False, index=False, engine="openpyxl")
    else:
        import xlwt

        sheet = (book := xlwt.Workbook()).add_sheet("savedrecs")
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                sheet.write(r, c, cell)
        book.save(file)
    return file.getvalue()


def openalex_works():
    def inverted(text):
        words = text.split()
        return {w: [k for k, each in enumerate(words) if each == w] for w in sorted(set(words))}

    return [
        {
            "id": f"https://openalex.org/W{p.number}",
            "doi": f"https://doi.org/{p.doi.lower()}",
            "title": p.title.replace("bees", "<i>bees</i>"),
            "publication_year": p.year,
            "primary_location": {"source": {"display_name": p.venue}},
            "primary_topic": {"display_name": p.subjects[0], "field": {"display_name": "Zoology"}},
            "authorships": [
                {"author": {"id": f"https://openalex.org/A{n}", "display_name": f"{g} {s}"}}
                for s, g, n in p.authors
            ],
            "abstract_inverted_index": inverted(p.abstract),
            "referenced_works": [f"https://openalex.org/W{n}" for n in [*p.cites, 99]],
            "keywords": None,
            "fwci": float("nan"),
        }
        for p in PAPERS
    ]


def openalex_table(*header):
    def cells(p):
        people = p.names("{g} {s}", "|"), p.names("https://openalex.org/A{n}", "|")
        cited = "|".join(f"https://openalex.org/W{n}" for n in p.cites)
        return f"https://openalex.org/W{p.number}", p.title, *people, p.venue, cited

    return table([dict(zip(header, cells(p), strict=True)) for p in PAPERS])


def simple(**columns):
    return table([{name: cell(p) for name, cell in columns.items()} for p in PAPERS])


def ris(papers=PAPERS):
    return "\n".join(
        f"TY  - JOUR\nTI  - {p.title.replace(' of ', ' of' + chr(10))}\nT2  - {p.venue}\n"
        f"PY  - {p.year}///\nVL  - {p.volume}\nSP  - {p.page}\nDO  - {p.doi}\n"
        + p.names("AU  - {s}, {g}\n", "")
        + "N1  - Cited By :3\n"
        + "N1  - References: " * bool(p.cites)
        + "".join(f"{scopus_reference(other, 2016)};\n" for other in p.cited)
        + "ER  -\n"
        for p in papers
    )


def bibtex():
    entries = (
        "@Article{ same,\n  Author = {"
        + p.names("{g} {s}" if p.number % 2 else "{s}, {g}", " and\n   ").replace("ü", '{\\"u}')
        + f"}},\n  title = {{{{{p.title[0]}}}{p.title[1:]}}},\n  year = {p.year},\n  journal = "
        + ("wax" if p.venue == "Wax Notes" else f'"{p.venue}"')
        + f",\n  doi = {{{p.doi}}},\n  abstract = {{{p.abstract}}},\n  Cited-References = {{"
        + "\n   ".join(f"A B, {o.year}, ABBR, DOI {o.doi}." for o in p.cited)
        + "},\n}\n"
        for p in PAPERS
    )
    return "Exported today\n% a comment\n@string{wax = {Wax Notes}}\n" + "\n".join(entries)


def medline():
    return "\n".join(
        f"PMID- {p.number}\nDP  - {p.year} Mar\nTI  - {p.title.replace(' of ', ' of' + chr(10) + ' ' * 6)}\n"  # noqa: E501
        f"LID - S123 [pii]\nLID - {p.doi} [doi]\n"
        + p.names("FAU - {s}, {g}\nAU  - {s} {i}\n", "")
        + f"CN  - The Swarm Study\nJT  - {p.venue}\n"
        + "".join(f"MH  - *{name}/growth &\n      development\n" for name in p.subjects)
        for p in PAPERS
    )


def dimensions_reference(o):
    return f"[{o.names('{s}, {g}')}]|[ur.1; ur.2]|Abbr|{o.year}|||||pub.10{o.number}|7"


def title(p):
    return p.title


def venue(p):
    return p.venue


# By file name: the content, and what it is to be taken for.
WITH_LINKS = {
    **{f"{n}.csv": (table(scopus_rows(n)), "Scopus, CSV") for n in (2016, 2023, 2025)},
    "tabs.txt": (wos_tabs(wos_rows()), "Web of Science, tab-separated"),
    "utf16.txt": (wos_tabs(wos_rows()).encode("utf-16"), "Web of Science, tab-separated"),
    "resaved.txt": (table(wos_rows(), "\t"), "Web of Science, tab-separated"),
    "text.xls": (wos_tabs(wos_rows()), "Web of Science, tab-separated"),
    "tagged.ciw": (wos_tagged(wos_rows()), "Web of Science, tagged"),
    "a.xlsx": (wos_workbook(".xlsx"), "Web of Science, workbook"),
    "a.xls": (wos_workbook(".xls"), "Web of Science, workbook"),
    "list.json": (json.dumps(openalex_works(), indent=1), "OpenAlex, JSON"),
    "page.json": (json.dumps({"meta": {}, "results": openalex_works()}), "OpenAlex, JSON"),
    "pages.json": (json.dumps([{"results": [w]} for w in openalex_works()]), "OpenAlex, JSON"),
    "part_000": ("\n".join(map(json.dumps, openalex_works())), "OpenAlex, JSON"),
    "dotted.csv": (
        openalex_table(
            *("id", "display_name", "authorships.author.display_name", "authorships.author.id"),
            *("primary_location.source.display_name", "referenced_works"),
        ),
        "OpenAlex, CSV",
    ),
    "underscores.csv": (
        openalex_table(
            *("id", "display_name", "author_names", "author_ids"),
            *("primary_location_display_name", "referenced_works"),
        ),
        "OpenAlex, CSV",
    ),
    "words.csv": (
        openalex_table("Work ID", "Title", "Author", "Author IDs", "Source", "Cites"),
        "OpenAlex, CSV",
    ),
    "dimensions.csv": (
        '"About the data: Exported on a day. Criteria: bees, wax."\n'
        + simple(
            **{"Publication ID": lambda p: f"pub.10{p.number}", "Title": title},
            **{"Source title": venue, "Authors": lambda p: p.names("{s}, {g}")},
            **{"Cited references": lambda p: ";".join(map(dimensions_reference, p.cited))},
        ),
        "Dimensions",
    ),
    "lens.csv": (
        simple(
            **{"Lens ID": lambda p: f"000-111-222-333-00{p.number}", "Title": title},
            **{"Source Title": venue, "Author/s": lambda p: p.names("{g} {s}")},
            References=lambda p: "; ".join(f"000-111-222-333-00{n}" for n in p.cites),
        ),
        "Lens",
    ),
    "a.ris": (ris(), "RIS"),
    "loose.ris": (ris().replace("  -", " -"), "RIS"),
    "a.bib": (bibtex(), "BibTeX"),
}
WITHOUT_LINKS = {
    "a.nbib": (medline(), "PubMed, MEDLINE"),
    "pubmed.csv": (
        simple(
            PMID=lambda p: p.number,
            Title=title,
            Authors=lambda p: (
                p.names("{s} {i}", ", ") + "; Bees, Wasps and Ants Group" * p.number + "."
            ),
            **{"Journal/Book": venue},
        ),
        "PubMed, CSV",
    ),
    "ieee.csv": (
        simple(
            **{"Document Title": title, "Publication Title": venue},
            Authors=lambda p: p.names("{i}. {s}"),
        ),
        "IEEE Xplore",
    ),
    "zotero.csv": (
        simple(
            **{"Key": lambda p: f"K{p.number}", "Item Type": lambda p: "journalArticle"},
            **{"Author": lambda p: p.names("{s}, {g}"), "Title": title, "Publication Title": venue},
        ),
        "Zotero",
    ),
    "2015.csv": (
        simple(Authors=lambda p: p.names("{s}, {i}.", ", "), Title=title, Journal=venue),
        "a table of papers",
    ),
}
EXPORTS = WITH_LINKS | WITHOUT_LINKS
