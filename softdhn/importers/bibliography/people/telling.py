"""From the mentions of an import to its people."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from softdhn.data.tables.table import places_of
from softdhn.importers.bibliography.people.evidence import Evidence
from softdhn.importers.bibliography.people.grouping import grouped
from softdhn.importers.bibliography.people.persons import person_ids


def told_apart(members, hyperedges, links, parts):
    evidence = Evidence(members, hyperedges, links, parts)
    return members.assign(vertex=person_ids(members, grouped(evidence).people, evidence.years))
