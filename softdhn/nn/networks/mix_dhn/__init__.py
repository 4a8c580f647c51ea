"""The Mixture DHN, and the inputs that it prepares for itself.

`network` and `inputs` learn from vertices' histograms, and `topic_network` and `topic_inputs` from
hyperedges' topics. Both pairs build on `features` and `folds`.
"""
