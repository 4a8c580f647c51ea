import pytest

from softdhn.bibliography.names import parse_author, split_names, split_pubmed_names

SPELLINGS = {
    "marsh, cb": [
        "Marsh C.B.",
        "Marsh, CB",
        "MARSH CB",
        "C. B. Marsh",
        "Marsh, C.-B.",
        "CB Marsh",
        "C.B.Marsh",
        "Marsh C. B.",
    ],
    "marsh, cy b": ["Marsh, Cy B.", "Cy B Marsh", "marsh,  cy\u00a0b"],
    "marsh, c, jr": [
        "Marsh C., Jr.",
        "Marsh Jr., C.",
        "Marsh, C., Jr.",
        "C. Marsh Jr.",
        "Marsh C Jr",
    ],
    "marsh, jr": ["Marsh JR", "Marsh, J.R.", "Marsh, JR"],
    "van loon, bo": ["Bo van Loon", "van Loon, Bo", "Van Loon, Bo"],
    "van loon, iv": ["van Loon IV", "van Loon, IV", "I. V. van Loon"],
    "kuster, siping": ["Küster, Si-Ping", "Ku\u0308ster, Siping", "Si‐Ping K&uuml;ster"],
    "ost, e": ["Øst É.", "Ost, E"],
    "oneil, ada": ["O'Neil, Ada", "Ada O’Neil"],
    "li, wei": ["Li, Wei", "Wei Li", "LI, WEI"],
    "王伟": ["王伟"],
    "иванов, ап": ["Иванов А.П.", "А. П. Иванов"],
}


@pytest.mark.parametrize("key", SPELLINGS)
def test_spellings_of_a_name_have_one_key(key):
    assert {name: parse_author(name).key for name in SPELLINGS[key]} == dict.fromkeys(
        SPELLINGS[key], key
    )


def test_placeholders_are_nobody():
    names = ["[Anonymous]", "[No author name available]", "et al.", "and others", " , ", "Anon"]
    assert [parse_author(name) for name in names] == [None] * 6
    assert parse_author("Null, A.") and parse_author("Nan Li") and parse_author("Anon, J.")


@pytest.mark.parametrize(
    "names",
    [
        ["Marsh, C.", "van Loon, B.-J.", "Küster, Yu.A."],
        ["Marsh, C., Jr.", "Loon Jr., B.", "Küster, Ada B.", "Ost, IV"],
        ["Marsh C.", "Loon B., Jr.", "van der Ost E.-F.", "Küster A., III"],
        ["Marsh C.", "Sukarno", "Loon B.", "The Swarm Study"],
        ["Marsh, Cy", "Loon, Bo"],
        ["Marsh, Cy B."],
        ["van Loon, Bo"],
        ["Cy Marsh", "Bo van Loon"],
        ["C Marsh", "BJ Loon", "A Küster"],
    ],
)
@pytest.mark.parametrize("separator", [", ", ";"])
def test_a_list_is_split_into_its_names(names, separator):
    assert split_names(separator.join(names)) == names


def test_pubmed_lists_groups_after_or_before_the_people():
    people = ["Marsh C Jr", "van Loon BJ", "Sukarno"]
    assert split_pubmed_names(f"{', '.join(people)}; Bees, Wasps and Ants Group.") == (people, 1)
    assert split_pubmed_names("HIVE Study Group; Marsh C; Team for COVID.") == (["Marsh C"], 2)
