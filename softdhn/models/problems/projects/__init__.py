"""mix-dhn on a project's dataset, whose topics may have names, and few labels or none.

The `problem` is that of known topics, with a step after the network. In its `predictor`, the
`names` score each paper of the `corpus`, a `regression` lets the `labels` correct that, and the
result is mixed with the network's.
"""
