"""How the time and memory of an import grow, on generated files of two sizes.

Name formats, such as `aminer bibliography`, to measure only those.
"""

import argparse
import csv
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from timing import usage


def popular(random: np.random.Generator, choices: int, size: int | tuple[int, int]) -> np.ndarray:
    """Numbers below `choices`, with a heavy tail: a few are drawn very often."""
    return (choices * random.random(size) ** 3).astype(int)


def write_ratings(path: Path, records: int) -> None:
    random = np.random.default_rng(0)
    users, items = popular(random, records // 10, records), popular(random, records // 50, records)
    rows = np.column_stack([users, items, random.integers(1, 6, records), np.arange(records)])
    np.savetxt(path, rows, "A%013d,B%09d,%d.0,%d")


def write_aminer(path: Path, records: int) -> None:
    """Three authors, five references and sixty words a paper."""
    random = np.random.default_rng(0)
    words = np.array([f"word{number}" for number in range(30_000)], dtype=object)
    with path.open("w") as file:
        for paper in range(records):
            text = words[popular(random, len(words), 60)]
            authors = ",".join(f"Author {number}" for number in popular(random, records // 2, 3))
            file.write(f"#*{' '.join(text[:8])}\n#@{authors}\n#t2001\n#cVenue {paper % 10}\n")
            cited = "".join(f"#%{number}\n" for number in popular(random, records, 5))
            file.write(f"#index{paper}\n{cited}#!{' '.join(text[8:])}\n\n")


def write_scopus(path: Path, records: int) -> None:
    """Four authors, 150 words and 40 references a paper. None has a DOI; a tenth are in the set."""
    random = np.random.default_rng(0)
    spelled = str.maketrans("0123456789", "aeioulmnrs")
    words = np.array([f"w{number}".translate(spelled) for number in range(30_000)], dtype=object)

    def authors(paper: int) -> list[tuple[str, int]]:
        people = [(paper * step) % (records // 2) for step in (1, 3, 7, 11)]
        return [(f"Né{number}".translate(spelled), number) for number in people]

    def title(paper: int) -> str:
        return "A study of " + " ".join(words[[paper * k % (29_989 - k) for k in range(1, 8)]])

    def reference(paper: int) -> str:
        names = ", ".join(f"{surname} A.B." for surname, _ in authors(paper))
        pages = f"pp. {paper % 997 + 1}-1000, " * (paper % 2)  # without them, only the title tells
        return f"{names}, {title(paper)}, J. Gen. Data, {paper % 89 + 1}, {pages}({year(paper)})"

    def year(paper: int) -> int:
        return 2000 + paper % 25

    header = "Authors,Author(s) ID,Title,Year,Source title,Volume,Page start,DOI,Abstract"
    with path.open("w", encoding="utf-8", newline="") as file:
        (writer := csv.writer(file)).writerow([*header.split(","), "References", "EID"])
        for paper in range(records):
            cited = [*popular(random, records, 4), *random.integers(records, 20 * records, 36)]
            writer.writerow(
                [
                    "; ".join(f"{surname} A.B." for surname, _ in authors(paper)),
                    "; ".join(str(number) for _, number in authors(paper)),
                    *(title(paper), year(paper), f"Venue {paper % 10}"),
                    *(paper % 89 + 1, paper % 997 + 1, f"10.5555/{paper}"),
                    " ".join(words[popular(random, len(words), 150)]),
                    "; ".join(reference(int(other)) for other in cited),
                    f"2-s2.0-{paper}",
                ]
            )


def write_names(path: Path, records: int) -> None:
    """A Web of Science table with no ids, by people who keep to a team and an address.

    Their names are drawn from the authors of the real exports in SOFTDHN_TEST_DATA, so Wang is
    as frequent as it is there. A third of the papers give only initials.
    """
    files = sorted(Path(os.environ["SOFTDHN_TEST_DATA"]).glob("exports/wos-tab-*"))
    real = pd.concat(pd.read_csv(f, sep="\t", quoting=3, index_col=False, dtype=str) for f in files)
    names = (
        real["AF"].str.split("; ").explode().drop_duplicates().str.extract("(.+), (.+)").dropna()
    )
    random, people = np.random.default_rng(0), records * 3 // 2
    surnames, given = (names[side].to_numpy(object) for side in (0, 1))
    drawn = random.integers(len(names), size=people)
    is_common = names[0].map(names[0].value_counts()).to_numpy() > 10
    # A given name is of the kind that goes with the surname, and a rare surname stays rare.
    kinds = [np.flatnonzero(is_common == kind) for kind in (False, True)]
    firsts = np.where(is_common[drawn], *(random.choice(kinds[k], people) for k in (1, 0)))
    endings = ["".join(random.choice(list("aeiklmnorst"), 3)) for _ in range(people)]
    family = surnames[drawn] + np.where(is_common[drawn], "", endings)
    titles, places = (real[c].dropna().str.replace('"', "").tolist() for c in ("TI", "RP"))
    with path.open("w", encoding="utf-8") as file:
        file.write("PT\tAF\tTI\tSO\tC1\tPY\tUT\n")
        for paper in range(records):
            team = int(people // 10 * random.random() ** 2)
            own, end = 10 * team + random.permutation(10)[:4], 1 if paper % 3 == 0 else None
            authors = "; ".join(f"{family[k]}, {given[firsts[k]][:end]}" for k in own)
            place = places[team % len(places)].partition("author), ")[2].partition(";")[0]
            cells = authors, f"{paper} {titles[paper % len(titles)]}", f"Venue {team % 500}"
            print(
                "J",
                *cells,
                f"[{authors}] {place}",
                2000 + paper % 25,
                f"WOS:{paper}",
                sep="\t",
                file=file,
            )


FORMATS = {
    "ratings": (write_ratings, (100_000, 1_000_000), []),
    "aminer": (write_aminer, (100_000, 1_000_000), []),
    "bibliography": (write_scopus, (10_000, 100_000), ["--topic", "venue"]),
    "bibliography-without-ids": (write_names, (10_000, 100_000), []),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", help=f"default: {', '.join(FORMATS)}")
    parser.add_argument("--against", type=Path, help="another checkout, to run beside this one")
    given = parser.parse_args()
    sources = [Path(__file__).resolve().parents[1], *filter(None, [given.against])]
    sources = [source.resolve() for source in sources]
    print("| Code | Format | Records | File, MB | Seconds | CPU seconds | Peak, GiB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for kind in given.formats or FORMATS:
        write, sizes, options = FORMATS[kind]
        for records in sizes:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                file = Path("source.txt")
                write(file, records)
                megabytes = file.stat().st_size / 1e6
                softdhn = [sys.executable, "-m", "softdhn"]
                command = [*softdhn, "data", "import", kind.split("-")[0], file.name, *options]
                for number, source in enumerate(sources):
                    used = usage([*command, f"--out={number}"], PYTHONPATH=str(source))
                    about = f"{source.name} | {kind} | {records:,} | {megabytes:.0f}"
                    print(f"| {about} | {used} |", flush=True)
