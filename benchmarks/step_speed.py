"""One training step against the same model in PyG. Both sides use softdhn's loss and Adam."""

import sys
import warnings
from collections.abc import Callable

import torch
from scipy.sparse import csr_array
from timing import median_seconds
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch_geometric.nn import GCNConv, HypergraphConv, SimpleConv

from softdhn import load_dataset
from softdhn.data.encoders.features import learn_features
from softdhn.nn.hypergraph.operators import along_links, mean_over_hyperedges
from softdhn.training.fit import Fit

warnings.filterwarnings("ignore", "Sparse")


def as_csr(matrix: csr_array) -> Tensor:
    starts, columns = (torch.from_numpy(part).long() for part in (matrix.indptr, matrix.indices))
    return torch.sparse_csr_tensor(starts, columns, torch.from_numpy(matrix.data), matrix.shape)


class PygDHN(nn.Module):
    """With the run's weights, and the adjacency normalised once."""

    def __init__(self, run: Fit) -> None:
        super().__init__()
        hypergraph, features = (
            run.problem.dataset.hypergraph,
            learn_features(run.problem.dataset, "shares")[1],
        )
        self.links, self.means = (
            as_csr(along_links(hypergraph)),
            as_csr(mean_over_hyperedges(hypergraph)),
        )
        self.x_v, self.x_e = features.vertices.dense(), features.hyperedges.dense()
        self.first = GCNConv(self.x_e.shape[1], 16, normalize=False, bias=False)
        self.second = GCNConv(16, 16, normalize=False, bias=False)
        self.pool = SimpleConv("sum")
        self.own = nn.Linear(self.x_v.shape[1], len(run.problem.bins.names))
        self.pooled = nn.Linear(16, len(run.problem.bins.names), bias=False)

        ours = run.module.network.state_dict()
        self.first.lin.weight.data = ours["gnns.0.first"][0].T.contiguous()
        self.second.lin.weight.data = ours["gnns.0.second"][0].T.contiguous()
        self.pooled.weight.data = ours["gnns.0.theta"].T.contiguous()
        self.own.weight.data, self.own.bias.data = (
            ours["own.0"].T.contiguous(),
            ours["bias"].clone(),
        )
        with torch.no_grad():
            expected = run.module.eval()(run.module.predictor.batcher.whole)
            torch.testing.assert_close(self.eval()(), expected, atol=1e-4, rtol=1e-3)

    def forward(self) -> Tensor:
        h = dropout(self.first(self.x_e, self.links).relu(), 0.5, self.training)
        h = self.pool((self.second(h, self.links), None), self.means)
        return self.own(self.x_v) + self.pooled(h)


class PygHGNN(nn.Module):
    """`HypergraphConv` divides by the degree on one side, not by its root on both."""

    def __init__(self, run: Fit) -> None:
        super().__init__()
        self.x = learn_features(run.problem.dataset, "shares")[1].vertices.dense()
        self.memberships = torch.stack(run.module.predictor.batcher.whole.memberships())
        self.first = HypergraphConv(self.x.shape[1], 16, bias=False)
        self.second = HypergraphConv(16, len(run.problem.bins.names))

    def forward(self) -> Tensor:
        h = dropout(self.first(self.x, self.memberships).relu(), 0.5, self.training)
        return self.second(h, self.memberships)


def step_of(model: nn.Module, loss: Callable[[], Tensor]) -> Callable[[], None]:
    optimizer = torch.optim.Adam(model.train().parameters(), 0.01, weight_decay=5e-4, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def step_seconds(name: str, method: str, share: float, rounds: int = 3) -> tuple[float, float]:
    """softdhn's, then PyG's."""
    run = Fit.from_options({"method": method, "data.train_size": share}, load_dataset(name))
    (example,) = run.data.train_dataloader()
    peer, train = (PygDHN if method == "soft-dhn" else PygHGNN)(run), run.problem.split.train
    steps = {
        "softdhn": step_of(run.module, lambda: run.module.training_step(example, 0)["loss"]),
        "PyG": step_of(peer, lambda: run.module.loss(peer()[train], example.labels.values)),
    }
    ours, theirs = median_seconds(steps, rounds).values()
    return ours, theirs


if __name__ == "__main__":
    print("| Dataset | Method | Labels | softdhn, s | PyG, s | Ratio |\n|---|---|--:|--:|--:|--:|")
    for name in sys.argv[1:] or ["demo-arxiv", "arxiv-64k"]:
        for method in ("soft-dhn", "soft-hgnn"):
            for share in (0.01, 0.2):
                ours, theirs = step_seconds(name, method, share)
                figures = f"{ours:.3f} | {theirs:.2f} | {theirs / ours:.1f}×"
                print(f"| {name} | {method} | {share:.0%} | {figures} |", flush=True)
