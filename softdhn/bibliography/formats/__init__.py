"""The file formats of literature databases.

A `Dialect` says what one database calls each field of a paper. To add a format:

- a table (CSV, TSV or a workbook): add its `Dialect` to `TABLES`, in `dialects`. The first that
  fits wins, so it must come before `plain`;
- text with a tag on each line, as RIS has: add a `TaggedFormat` to `TAGGED`, in `tagged`.

`recognition` then finds it by its header or its tags, and `--format` takes its name. Each reader
yields `Row`s, and `fields` turns a row of any dialect into a `Record`.
"""
