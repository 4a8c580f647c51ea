"""Exports of literature databases in, a dataset out.

`importer` runs the steps: `formats/` reads each file's rows, `records` merges those of one paper,
`paper_finder` follows the references, `institutions/` reads the addresses, and `authors/` tells
who is who. `table_importer` reads any other table, and `new_papers` reads submissions.
"""
