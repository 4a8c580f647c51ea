"""The generalisation bound of the paper's appendix (section 4), beside what is measured."""
