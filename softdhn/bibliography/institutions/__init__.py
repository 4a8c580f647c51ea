"""Institutions and countries, from authors' addresses.

`locating` runs the steps: `addresses` reads each text, `spellings` decides which names are one
institution, and `unified` ties a database's own names to the addresses. `index` finds those
institutions again in other texts, and `corrections` applies the user's word.
"""
