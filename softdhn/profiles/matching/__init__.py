"""Reviewers for new papers. Nothing of those papers is cached, logged or put in the project."""
