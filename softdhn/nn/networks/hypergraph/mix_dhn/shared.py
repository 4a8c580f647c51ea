"""One small network that scores every bin with the same weights, and so needs few labels."""

from torch import Tensor, nn


class SharedScorer(nn.Module):
    """From hyperedges × bins × evidence, and the hyperedges' context, to hyperedges × bins."""

    def __init__(self, evidence: int, context: int, hidden: int = 16) -> None:
        super().__init__()
        self.evidence = nn.Linear(evidence, hidden, bias=False)
        self.context = nn.Linear(context, hidden)
        self.score = nn.Linear(hidden, 1, bias=False)

    def forward(self, by_bin: Tensor, context: Tensor) -> Tensor:
        hidden = self.evidence(by_bin).add_(self.context(context)[:, None]).relu_()
        return self.score(hidden)[:, :, 0]
