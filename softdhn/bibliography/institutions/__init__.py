"""Institutions and countries, from authors' addresses."""
