"""Reviewers for new papers. Nothing of those papers is cached, logged or put in the project.

`job` is `softdhn.match`. It recognises the papers' `authors`, reads the user's `pairs`, finds the
`conflicts` and scores the `affinity`. The `solver` makes the `assignment`, of which the `result`
and the `page` are views.
"""
