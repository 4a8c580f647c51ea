"""Users' files in, the tables of a dataset folder out: one module for each source format.

Exports of literature databases, and tables whose columns the user names, are read in
`softdhn.bibliography`.
"""
