"""Soft-DHN on ten splits of Cora, as one would write it with PyG's layers and POT's batch solver.

It reads the tensors that `against_plain_script.py` saved, and writes the mean test 100 × MSE.
"""

import sys
from pathlib import Path

import ot
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch_geometric.nn import GCNConv
from torch_geometric.utils import scatter


class DHN(nn.Module):
    def __init__(self, data: dict[str, Tensor]) -> None:
        super().__init__()
        self.data, words = data, data["hyperedge_features"].shape[1]
        self.first = GCNConv(words, 16, cached=True, bias=False)
        self.second = GCNConv(16, 16, cached=True, bias=False)
        self.output = nn.Linear(words + 16, data["labels"].shape[1])

    def forward(self) -> Tensor:
        links, (vertices, hyperedges) = self.data["links"], self.data["memberships"]
        h = self.first(self.data["hyperedge_features"], links).relu()
        h = self.second(dropout(h, 0.5, self.training), links)
        pooled = scatter(h[hyperedges], vertices, reduce="mean")
        return self.output(torch.cat([self.data["vertex_features"], pooled], 1)).softmax(1)


def sinkhorn_loss(z: Tensor, y: Tensor) -> Tensor:
    """The gradient comes from POT's potential, which is faster than differentiating its loop."""
    cost = torch.full((y.shape[1],) * 2, 19.0).fill_diagonal_(1).expand(len(y), -1, -1)
    result = ot.solve_batch(cost, 0.1, z.detach(), y.clamp(min=1e-12), max_iter=100)
    return (0.1 * result.potentials[0] * z).sum(1).mean()


def test_error(data: dict[str, Tensor], train: Tensor, val: Tensor, test: Tensor) -> float:
    model, labels, scores = DHN(data), data["labels"], []
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4)
    for _ in range(200):
        optimizer.zero_grad()
        sinkhorn_loss(model.train()()[train], labels[train]).backward()
        optimizer.step()
        with torch.no_grad():
            errors = 100 * (model.eval()() - labels).square().mean(1)
        scores.append((errors[val].mean().item(), errors[test].mean().item()))
    return min(scores)[1]


if __name__ == "__main__":
    torch.manual_seed(0)
    saved = torch.load(sys.argv[1])
    errors = [test_error(saved, *split) for split in saved["splits"]]
    Path(sys.argv[2]).write_text(str(sum(errors) / len(errors)))
