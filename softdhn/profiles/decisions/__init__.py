"""The user's decisions: labels, renamed topics, joined people and so on.

`log` stores them, and `state` adds them up. A `Ledger` joins the two for one export. New decisions
come one at a time from `actions`, or from the user's tables through `intake`.
"""
