"""From invented files in each conference system's form to the file that it takes in."""

import csv
import json
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pandas as pd
import pytest

import softdhn
from tests.profiles.matching.conference import (
    AUTHORS,
    BID_CONFLICT,
    COMMITTEE,
    CONFLICTS,
    DECLARED,
    MEMBERS,
    PAPERS,
    WITHDRAWN,
    YES,
    abstract,
    email,
    submissions,
    title,
)

pytestmark = pytest.mark.filterwarnings("ignore::softdhn.utils.errors.SoftdhnWarning")

BY_EMAIL = {person.email: person for person in COMMITTEE}


def write(name, header, rows, separator=","):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [header.split(","), *rows] if header else rows
        )
    return name


def rows_of(name):
    return list(csv.reader(Path("out", name).read_text().splitlines()))


def xml_workbook(name, header, *sheets):
    """As CMT's, with two rows above the header. Blank cells are left out, as Excel does."""

    def row(cells):
        filled = (
            f'<Cell ss:Index="{k}"><Data ss:Type="String">{escape(str(cell))}</Data></Cell>'
            for k, cell in enumerate(cells, 1)
            if cell
        )
        return f"<Row>{''.join(filled)}</Row>"

    tables = ("".join(map(row, [["Conf"], [], header.split(","), *rows])) for rows in sheets)
    body = "".join(f'<Worksheet ss:Name="T"><Table>{each}</Table></Worksheet>' for each in tables)
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    Path(name).write_text(f'<Workbook xmlns="{space}" xmlns:ss="{space}">{body}</Workbook>')
    return name


@pytest.fixture
def run(project, softdhn_cli):
    def match(*papers, **files):
        options = [each for name, file in files.items() for each in (f"--{name}", file)]
        limits = "--per-paper", 2, "--load", 3, "--min-load", 1
        return softdhn_cli(
            "match", project, *papers, *options, *limits, "--encoder", "none", "--out", "out"
        )

    return match


def assert_sound(pairs, conflicts=CONFLICTS):
    """With no code of the product."""
    assert len(set(pairs)) == len(pairs)
    assert conflicts.isdisjoint(pairs)
    assert Counter(paper for paper, _ in pairs) == dict.fromkeys(PAPERS, 2)
    loads = Counter(person for _, person in pairs)
    assert all(1 <= loads[person] <= 3 for person in COMMITTEE)
    assert YES in pairs


def easychair_papers():
    papers = [
        (
            k,
            title(k),
            " and ".join(a.name for a in authors),
            abstract(k),
            ["no", "yes"][k == WITHDRAWN],
        )
        for k, authors in AUTHORS.items()
    ]
    authors = [
        (k, a.given, a.surname, email(a), "Norway", a.affiliation, 9000 + int(MEMBERS.get(a, k)))
        for k, authors in AUTHORS.items()
        for a in authors
    ]
    header = "submission #,first name,last name,email,country,affiliation,person #"
    return write("submission.csv", "#,title,authors,abstract,deleted?", papers), write(
        "author.csv", header, authors
    )


def easychair_pairs():
    by_number = {number: person for person, number in MEMBERS.items()}
    return [(int(paper), by_number[member]) for member, paper in rows_of("easychair.csv")]


def test_easychair(run):
    committee = [
        (
            number,
            9000 + int(number),
            p.given,
            p.surname,
            p.email,
            "Norway",
            p.affiliation,
            "",
            "PC member",
        )
        for p, number in MEMBERS.items()
    ]
    header = "#,person #,first name,last name,email,country,affiliation,Web page,role"
    bids = [(*pair, "conflict") for pair in (*DECLARED, BID_CONFLICT)]
    bids += [(*YES, "yes"), (WITHDRAWN, COMMITTEE[0], "maybe")]
    bids = [(MEMBERS[person], person.name, paper, bid) for paper, person, bid in bids]
    printed = run(
        *easychair_papers(),
        roster=write("committee.csv", header, committee),
        bids=write("bidding.csv", "member #,member name,submission #,bid", bids),
    )
    assert "not read" not in printed
    assert_sound(easychair_pairs())
    assert not Path("out/hotcrp.csv").exists()


def test_easychairs_download_for_an_assignment_has_no_headers(run):
    reviewers = [(number, p.name, p.email, "PC member") for p, number in MEMBERS.items()]
    conflicts = [(MEMBERS[person], paper) for paper, person in (*DECLARED, BID_CONFLICT)]
    run(
        *easychair_papers(),
        roster=write("reviewer.csv", "", reviewers),
        conflicts=write("conflict.csv", "", [*conflicts, (1234, 1)]),
        bids=write("bid.csv", "", [(MEMBERS[YES[1]], YES[0], "yes")]),
    )
    assert_sound(easychair_pairs())


def test_easychairs_number_of_a_person_shows_an_author_under_any_name(project):
    committee = [(number, number, p.given, p.surname) for p, number in MEMBERS.items()]
    roster = write("committee.csv", "#,person #,first name,last name", committee)
    papers = submissions([7]).assign(**{"person #": MEMBERS[COMMITTEE[6]]})
    found = softdhn.match(project, papers, roster=roster, encoder="none").conflicts
    assert found[["name", "cause"]].to_numpy().tolist() == [["Odile Pike", "author"]]


def test_hotcrp(run):
    papers = [
        {
            "pid": k,
            "title": title(k),
            "abstract": abstract(k),
            "status": "withdrawn" if k == WITHDRAWN else "submitted",
            "authors": [
                {"given_name": a.given, "family_name": a.surname, "email": email(a)}
                for a in authors
            ],
        }
        for k, authors in AUTHORS.items()
    ]
    Path("data.json").write_text(json.dumps(papers))
    friends = {COMMITTEE[6]: "Zeno Pratt (Weir)\nDagny Rusk (Elsewhere)", COMMITTEE[7]: "None"}
    committee = [
        (p.given, p.surname, p.email, "pc", p.affiliation, friends.get(p), 2) for p in COMMITTEE
    ]
    header = "given_name,family_name,email,roles,affiliation,collaborators,topic: Ice"

    def row(paper, person, *rest):
        return paper, title(paper), person.given, person.surname, person.email, *rest

    pair = "paper,title,first,last,email"
    files = {
        "roster": write("pcinfo.csv", header, committee),
        "conflicts": write(
            "pcconflicts.csv", f"{pair},conflicttype", [row(*each, "Advisor") for each in DECLARED]
        ),
        "bids": write(
            "allprefs.csv",
            f"{pair},preference,topic_score,conflict",
            [
                row(*BID_CONFLICT, -100, "", ""),
                row(*YES, 20, 2, ""),
                row(1, COMMITTEE[0], "", "", "conflict"),
                row(2, COMMITTEE[0], "", 2, ""),
            ],
        ),
    }
    run("data.json", **files)
    header, *rows = rows_of("hotcrp.csv")
    assert header == ["paper", "action", "email"]
    assert {action for _, action, _ in rows} == {"primary"}
    pairs = [(int(paper), BY_EMAIL[address]) for paper, _, address in rows]
    assert_sound(pairs, CONFLICTS | {(7, COMMITTEE[6])})

    paper, _, address = rows[0]
    run(
        "data.json",
        **files | {"conflicts": write("declined.csv", "paper,email", [(paper, address)])},
    )
    assert rows_of("hotcrp-dropped.csv")[1:] == [[paper, "clearreview", address]]
    assert [each for each in rows if each not in rows_of("hotcrp.csv")] == rows[:1]


def test_cmt(run):
    def papers(assigned=()):
        rows = [
            (
                *(k, title(k), abstract(k), ""),
                "; ".join(f"{a.name} ({a.affiliation})*" for a in authors),
                "; ".join(f"{email(a)}*" for a in authors),
                "Desk Reject" if k == WITHDRAWN else "Awaiting Decision",
                "; ".join(person.name for paper, person in assigned if paper == k),
                "; ".join(person.email for paper, person in assigned if paper == k),
            )
            for k, authors in AUTHORS.items()
        ]
        header = "Paper ID,Paper Title,Abstract,Files,Authors,Author Emails,Status"
        header += ",Reviewers,Reviewer Emails"
        return xml_workbook("Papers.xls", header, rows[:5], rows[5:])

    def uploaded():
        root = ElementTree.parse("out/cmt.xml").getroot()
        assert root.tag == "assignments"
        return [
            (int(paper.get("submissionId")), BY_EMAIL[user.get("email")])
            for paper in root.findall("submission")
            for user in paper.findall("user")
        ]

    domains = {COMMITTEE[7]: "gmail.com; cs.vell.example"}
    users = [(p.given, "", p.surname, p.email, p.affiliation, domains.get(p)) for p in COMMITTEE]
    header = "# First Name,Middle Initial (optional),Last Name,E-mail,Organization,Domain Conflicts"
    conflicts = [(paper, person.email) for paper, person in (*DECLARED, BID_CONFLICT)]
    bids = [(YES[0], YES[1].email, "3 - Eager"), (1, COMMITTEE[1].email, "Not Entered")]
    files = {
        "roster": write("Users.txt", header, users, "\t"),
        "conflicts": write("ReviewerConflicts.txt", "# Paper ID,Reviewer Email", conflicts, "\t"),
        "bids": xml_workbook("Bids.xls", "Paper ID,Reviewer Email,Bid", bids),
    }
    run(papers(), **files)
    pairs = uploaded()
    assert_sound(pairs, CONFLICTS | {(8, COMMITTEE[7])})
    run(papers(pairs), **files)  # the export now names them
    assert uploaded() == pairs


@pytest.mark.parametrize("as_json", [True, False])
def test_openreview(run, as_json):
    def note(k, authors):
        fields = {
            "title": title(k),
            "abstract": abstract(k),
            "authors": [a.name for a in authors],
            "authorids": [a.profile if a in COMMITTEE else email(a) for a in authors],
            "venueid": "C/Withdrawn_Submission" if k == WITHDRAWN else "C/Submission",
        }
        return {
            "id": f"-n{k}",
            "number": k,
            "content": {n: {"value": v} for n, v in fields.items()},
        }

    def edges(name, rows):
        listed = [
            {"invitation": f"C/-/{name}", "head": p, "tail": r, "label": v} for p, r, v in rows
        ]
        Path(f"{name}.json").write_text(json.dumps({"edges": listed}))
        return f"{name}.json"

    Path("notes.json").write_text(json.dumps({"notes": [note(*each) for each in AUTHORS.items()]}))
    Path("group.json").write_text(
        json.dumps({"groups": [{"members": [p.profile for p in COMMITTEE]}]})
    )
    conflicts = [(f"-n{k}", person.profile, -1) for k, person in CONFLICTS if k != 1]
    bids = [(f"-n{YES[0]}", YES[1].profile, "Very High")]
    if as_json:
        files = {"conflicts": edges("Conflict", conflicts), "bids": edges("Bid", bids)}
    else:
        conflicts.append((*bids[0][:2], 0))
        files = {"conflicts": write("c.csv", "", conflicts), "bids": write("b.csv", "", bids)}
    run("notes.json", roster="group.json", **files)

    people = {person.profile: person for person in COMMITTEE}
    values = {(int(k[2:]), people[r]): v for k, r, v in rows_of("openreview-constraints.csv")}
    assert_sound([pair for pair, value in values.items() if value == "1"])
    assert {pair for pair, value in values.items() if value == "-1"} >= CONFLICTS
    assert rows_of("openreview-loads.csv") == [[profile, "3"] for profile in people]
    scores = pd.read_csv("out/openreview-scores.csv", header=None, index_col=[0, 1])[2]
    assert len(scores) == len(PAPERS) * len(COMMITTEE)
    assert scores["-n7"].idxmax() == YES[1].profile


def test_no_upload_file_is_written_with_a_reviewer_missing(project):
    Path("r.csv").write_text("name,email\nTamsin Orlo,t@tarn.example\nInes Dray,\n")
    with pytest.warns(match="No file was written for HotCRP or CMT.*Ines Dray"):
        result = softdhn.match(
            project, submissions([7]), roster="r.csv", per_paper=2, encoder="none", out="out"
        )
    assert "hotcrp.csv" not in result.files


def test_a_member_of_two_tracks_is_not_uploaded_under_either_number(project):
    roster = write("c.csv", "#,person #,name", [(701, 9, "Ines Dray"), (801, 9, "Ines Dray")])
    with pytest.warns(match="No file was written for EasyChair.*Ines Dray"):
        softdhn.match(project, submissions([7]), roster=roster, per_paper=1, encoder="none")


@pytest.mark.parametrize(
    "text",
    [
        "702,7,\n",
        "702.0,7.0\n",
        "701,7,yes\n７０２,7,\n",
        "7,u831@lusk.example,-1.0\n7,u1272@ossel.example,0\n",
        "7,u831@lusk.example,,\n",
    ],
)
def test_a_conflict_with_no_header_survives_a_spreadsheet(project, text):
    reviewers = [(f"{number}.0", p.name, p.email, "PC member", "") for p, number in MEMBERS.items()]
    Path("conflict.csv").write_text(text, encoding="utf-8")
    files = {"roster": write("reviewer.csv", "", reviewers), "conflicts": "conflict.csv"}
    found = softdhn.match(project, submissions([7]), encoder="none", **files).conflicts
    assert found["name"].tolist() == ["Ines Dray"]


def test_a_profile_is_found_by_its_name_and_stops_the_run_if_it_may_be_anyones(project):
    conflicts = write("c.csv", "", [(7, "~Ines_Dray1", -1), (7, "~Zeno_Pratt1", -1)])

    def match(roster):
        Path("r.txt").write_text(f"~Tamsin_Orlo1\n{roster}")
        options = {"roster": "r.txt", "conflicts": conflicts, "per_paper": 1, "encoder": "none"}
        return softdhn.match(project, submissions([7]), **options)

    assert match("ines.dray@lusk.example").conflicts["name"].tolist() == ["Ines Dray"]
    with pytest.raises(softdhn.InputError, match="cannot tell who '~"):
        match("u17@lusk.example")
