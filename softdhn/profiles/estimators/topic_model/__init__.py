"""The topics of all papers, from the labels of some and from the topics' names."""
