"""The analyst's whole job: from an export to profiles that can be searched."""
