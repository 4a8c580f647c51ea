"""What is made of an estimate for a reader: tables, rankings, figures and a summary.

`result.Profiles` is what the user gets. Behind it, a `FieldReport` counts the topics by place and
year, and compares a roster with the field.
"""
