"""Papers by country, institution and year, beside a plain count from the raw export.

    python benchmarks/places.py EXPORT...

The files are one export of Web of Science (tagged or with tabs) or of Scopus (CSV), perhaps
gzipped. The plain count shares no code with the importer. It takes a country from the end of each
address, and institutions from Web of Science's unified names or else from each address's first
part. For Scopus it searches the addresses for each of `--search NAME=PATTERN`.

With `--ties`, it checks which author gets which of Web of Science's unified names. A paper with one
address shows whose its names are. Those papers are kept out of the import, and judge the others.
"""

import argparse
import csv
import gzip
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pycountry

from softdhn.bibliography.importer import import_bibliography
from softdhn.data.assembly import dataset_to_frames
from softdhn.profiles.reports.report import FieldReport
from softdhn.profiles.topics.estimators import from_nothing

HABITS = {"Peoples R China": "CN", "South Korea": "KR", "Russia": "RU", "Turkey": "TR"}
HABITS["Turkiye"] = "TR"
HABITS |= dict.fromkeys(["England", "Scotland", "Wales", "North Ireland"], "GB")


def records(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        text = file.read()
    if text.startswith("FN "):
        field = re.compile(r"^(\w\w) (.*(?:\n   .*)*)", re.MULTILINE)
        return [
            {tag: re.sub("\n +", "; " if tag == "C1" else " ", v) for tag, v in field.findall(each)}
            for each in text.split("\nER")[:-1]
        ]
    tabs = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if text.startswith("PT\t") else {}
    return list(csv.DictReader(text.splitlines(keepends=True), **tabs))


def country(address):
    last = address.rstrip(".").rpartition(", ")[2]
    try:
        return (
            "US"
            if last.endswith("USA")
            else HABITS.get(last) or pycountry.countries.lookup(last).alpha_2
        )
    except LookupError:
        return None


def plain_counts(papers, patterns):
    counts = {kind: Counter() for kind in ("countries", "institutions", "years")}
    for paper in papers:
        cell = re.sub(r"\[.*?\] ", "", paper.get("C1") or paper.get("Affiliations") or "")
        addresses = list(filter(None, cell.split("; ")))
        counts["countries"].update(set(map(country, addresses)) - {None})
        if patterns:
            names = {name for name, pattern in patterns if re.search(pattern, cell)}
        elif "C3" in paper:
            names = set(paper["C3"].split("; ")) - {""}
        else:
            names = {address.split(",")[0] for address in addresses}
        counts["institutions"].update(names)
        year = paper.get("PY") or paper.get("EA") or paper.get("Year")
        counts["years"].update([int(year[-4:])] if year else [])
    return counts


def organisation(address):
    return address.split(",")[0].lower(), country(address)


def check_ties(papers):
    alone, others = defaultdict(list), []
    for paper in (each for each in papers if each.get("C3")):
        addresses = re.sub(r"\[.*?\] ", "", paper["C1"]).split("; ")
        if len(addresses) == 1:
            alone[organisation(addresses[0])].append(set(paper["C3"].split("; ")))
        else:
            others.append(paper)
    homes = defaultdict(set)
    for (_, code), lists in alone.items():
        for name in set.union(*lists):
            homes[name].add(code)

    columns = ["PT", "AF", "TI", "C1", "C3", "UT"]
    lines = [columns, *([paper[column] for column in columns] for paper in others)]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "export.txt")
        file.write_text("\n".join(map("\t".join, lines)), encoding="utf-8")
        members = dataset_to_frames(import_bibliography(file)).frames["members"]
    listed = {paper["UT"]: set(paper["C3"].split("; ")) for paper in others}

    counts = defaultdict(list)
    members = members[["hyperedge", "affiliations", "institutions"]].dropna()
    for paper, addresses, institutions in members.itertuples(index=False):
        own = list(map(organisation, addresses.split("; ")))
        given = set(institutions.split("; ")) & listed[paper]
        for name in given & homes.keys():
            if re.search("Univ", name):  # a firm may be anywhere
                is_abroad = homes[name].isdisjoint(code for _, code in own)
                counts["universities given to an author in another country"].append(is_abroad)
        if all(each in alone for each in own):
            ever = set.union(*(names for each in own for names in alone[each]))
            always = set.union(*(set.intersection(*alone[each]) for each in own))
            wrong = [name not in ever for name in given & homes.keys()]
            counts["names given to an organisation that never has them alone"] += wrong
            missed = [name not in given for name in always & listed[paper]]
            counts["names not given to an organisation that always has them alone"] += missed
    for what, faults in counts.items():
        print(f"{what}: {sum(faults):,} of {len(faults):,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--search", nargs="+", default=[], metavar="NAME=PATTERN")
    parser.add_argument("--ties", action="store_true")
    options = parser.parse_args()
    every = [record for path in options.files for record in records(path)]
    papers = {(e.get("DI") or e.get("DOI") or "").lower() or id(e): e for e in every}.values()
    if options.ties:
        check_ties(papers)
        return
    plain = plain_counts(papers, [each.split("=", 1) for each in options.search])
    report = FieldReport(from_nothing(import_bibliography(options.files)))
    for kind, counts in plain.items():
        table = getattr(report, kind)
        ours = dict(zip(table.iloc[:, 0], table["papers"], strict=True))
        if kind == "institutions":  # a joined spelling is compared with its institution
            for cell, count in zip(table["spellings"].fillna(""), table["papers"], strict=True):
                ours = dict.fromkeys(cell.split("; "), count) | ours
        asked = counts.most_common(None if kind == "years" else 10)
        errors = np.array([ours.get(name, 0) / count - 1 for name, count in asked])
        equal, close = (errors == 0).sum(), (abs(errors) <= 0.03).sum()
        print(f"{kind}: {equal} of {len(asked)} equal, {close} within 3%")
        for (name, count), error in zip(asked, errors, strict=True):
            if error:
                print(f"  {name}: {ours.get(name, 0)} against {count} ({error:+.1%})")


if __name__ == "__main__":
    main()
