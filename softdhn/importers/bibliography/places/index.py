"""Which of a dataset's institutions an address from elsewhere names."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.data.details import listed
from softdhn.importers.bibliography.places.addresses import addresses_in
from softdhn.importers.bibliography.places.columns import SPELLINGS, spelled
from softdhn.importers.bibliography.places.keys import name_key, stated_acronym
from softdhn.importers.bibliography.places.spellings import Spelling
from softdhn.importers.bibliography.places.unified import USUAL


class InstitutionIndex:
    """Answers with the names of the `institutions` columns."""

    def __init__(self, dataset: Dataset) -> None:
        self._countries = home_countries(dataset)
        pairs = spelled(dataset.hyperedge_details.get(SPELLINGS))
        counts = pairs.value_counts().reset_index(name="papers")
        counts["size"] = counts.groupby("institution")["papers"].transform("sum")
        usual = counts["papers"] >= USUAL * counts.groupby("spelling")["papers"].transform("max")
        # A campus goes before its system, to which all the other campuses belong too.
        narrowest = counts[usual].sort_values(["size", "institution"]).drop_duplicates("spelling")
        sides = (dataset.hyperedge_details, dataset.member_details)
        names = pd.concat(listed(side.get("institutions")) for side in sides).unique().tolist()
        self._named: defaultdict[str, set[str]] = defaultdict(set)
        for spelling, name in [*narrowest.iloc[:, :2].to_numpy(), *zip(names, names, strict=True)]:
            for key in filter(None, (name_key(spelling), stated_acronym(spelling))):
                self._named[key].add(name)

    def find(self, addresses: str | Iterable[str]) -> set[str]:
        """Of addresses or institutions' names. Those that the dataset lacks are left out."""
        found = set()
        for text in [addresses] if isinstance(addresses, str) else addresses:
            if whole := self._named.get(name_key(text)):
                found |= whole
                continue
            for address in addresses_in(text):
                for key, country in (Spelling.of(name, address.country) for name in address.names):
                    bearers = self._named.get(key, ())
                    found |= {
                        name
                        for name in bearers
                        if not country or self._countries.get(name, country) == country
                    }
        return found


def home_countries(dataset: Dataset) -> pd.Series:
    """By institution, the code of the country that it is most often alone with."""
    seen = []
    for table in (dataset.memberships, dataset.hyperedge_details):
        countries, names = listed(table.get("countries")), listed(table.get("institutions"))
        only = countries[~countries.index.duplicated(keep=False)]
        seen.append(pd.DataFrame({"name": names.array, "code": only.reindex(names.index).array}))
    counts = pd.concat(seen).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return counts.reset_index().drop_duplicates("name").set_index("name")["code"]
