"""Learning from a few observations of each vertex.

"Tuned" here means: for W₁ on MovieLens, in draws 100 to 102 of benchmarks/few_ratings.py.
"""
