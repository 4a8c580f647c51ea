"""Reviewers for new papers. Nothing of those papers is cached, logged or put in the project.

`job` is `softdhn.match`. It reads the `papers`, seats the `committee`, and reads the user's
`pairs`, `bids` and `decisions`, also from `system_files`. It recognises the `authors`, finds the
`conflicts`, and keeps what stands of earlier `rounds`. By `affinity`, the `solver` and `fairness`
make the rest of the `assignment`. The `result`, `summary`, `uploads` and `page` are views of that.
"""
