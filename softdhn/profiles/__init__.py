"""The analyst's and the chair's jobs: from an export to profiles, and on to reviewers.

Imports point down this list:

    server/             `softdhn label`
    matching/           `softdhn match`
    project/            `softdhn profile`, and the `Project` that holds the rest together
    pages/              the HTML pages and their scripts
    reports/            tables, rankings, figures and the summary
    topics/ decisions/  the model, and the log of what the user has decided
"""
