"""The log odds that two groups of mentions are one person: a logistic regression."""

# Fitted by `benchmarks/people.py --fit`, whose docstring names the data.
WEIGHTS = {
    "constant": -2.5,
    "surname's bearers": -0.9,
    "given name's share": -0.8,
    "initials only": 0.0,
    "further given names": 2.0,
    "recurrence": 1.0,
    "pinyin": -0.5,
    "same spelling": 0.0,
    "one lacks a middle name": -1.0,
    "another transliteration": -1.0,
    "a short form of the given name": -2.0,
    "one lacks part of the surname": -2.0,
    "one lacks the first given name": -3.0,
    "fewer papers": 0.0,
    "more papers": 0.5,
    "co-authors beyond chance": 0.5,
    "rare co-authors": 1.0,
    "both have addresses": -2.0,
    "addresses alike": 5.0,
    "words alike": 3.0,
    "same venues": 0.3,
    "cites the other": 2.0,
    "years apart": -0.3,
}
