"""HGNN on ten splits of a citation set, as one would write it with PyG's `HypergraphConv`.

It reads the tensors that `classification.py` saved, and writes the mean test accuracy.
"""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout
from torch_geometric.nn import HypergraphConv

HIDDEN = 64
EPOCHS = 200


class HGNN(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first = HypergraphConv(features, HIDDEN)
        self.second = HypergraphConv(HIDDEN, classes)

    def forward(self, x: Tensor, memberships: Tensor) -> Tensor:
        hidden = dropout(self.first(x, memberships).relu(), 0.5, self.training)
        return self.second(hidden, memberships)


def test_accuracy(data: dict[str, Tensor], train: Tensor, val: Tensor, test: Tensor) -> float:
    inputs = data["features"], data["memberships"]
    classes = data["classes"]
    model = HGNN(data["features"].shape[1], int(classes.max()) + 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    best_on_val = 0.0
    on_test = 0.0
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        cross_entropy(model.train()(*inputs)[train], classes[train]).backward()
        optimizer.step()
        with torch.no_grad():
            is_right = (model.eval()(*inputs).argmax(1) == classes).float()
        if is_right[val].mean() > best_on_val:
            best_on_val = float(is_right[val].mean())
            on_test = float(is_right[test].mean())
    return on_test


if __name__ == "__main__":
    torch.manual_seed(0)
    data = torch.load(sys.argv[1])
    accuracies = [test_accuracy(data, *split) for split in data["splits"]]
    Path(sys.argv[2]).write_text(str(sum(accuracies) / len(accuracies)))
