"""Who is who among the authors of an export.

A *mention* is one author of one paper, before it is known who that is. `disambiguation` runs the
steps: `evidence` measures what mentions have in common, `grouping` joins them into people, and
`corrections` applies the user's word. `index` and `search` find those people again by name.
"""
