"""The log odds that two groups of mentions are one person: a logistic regression."""

# Fitted by `benchmarks/people.py --fit`, whose docstring names the data. The weight of another
# middle initial is a guess, as those data hold almost no such pair. Those of typos were set by
# reading the pairs, as those data mostly count a mistyped name as another person.
WEIGHTS = {
    "constant": 0.13,
    "surname's bearers": -1.03,
    "given name's share": -0.76,
    "further given names": 2.37,
    "recurrence": 1.67,
    "one lacks a middle name": -1.34,
    "another transliteration": -1.0,
    "a short form of the given name": -2.22,
    "one lacks part of the surname": -1.37,
    "one lacks the first given name": -2.37,
    "another middle initial": -9.0,
    "a typo in the surname": -8.0,
    "a typo in the given name": -8.0,
    "fewer papers": -0.28,
    "more papers": 0.3,
    "co-authors beyond chance": 0.92,
    "rare co-authors": 1.47,
    "both have addresses": -4.47,
    "addresses alike": 7.07,
    "words alike": 3.42,
    "same venues": 0.6,
    "cites the other": 2.16,
}
