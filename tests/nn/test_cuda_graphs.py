from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from softdhn import SinkhornLoss, ordinal_cost, uniform_cost
from softdhn.nn import cuda_graphs
from softdhn.nn.cuda_graphs import cuda_graphed
from tests.nn.devices import needs_gpu


def counted():
    """A graphed function, and the list that grows whenever its Python code runs."""
    calls = []

    @cuda_graphed
    def product(x, *, shift, scale):
        calls.append(scale)
        return (shift.T @ (scale * x + shift),)

    def check(columns, scale=2.0):
        x = torch.randn(3, columns).double().cuda()
        shift = torch.randn(3, 1).double().cuda()
        (result,) = product(x, shift=shift, scale=scale)
        return result, shift.T @ (scale * x + shift)

    return check, calls


@needs_gpu
def test_later_calls_are_replayed_and_leave_earlier_results_alone():
    check, calls = counted()
    for result, expected in [check(columns) for columns in (5, 9, 200, 1, 0, 5)]:
        torch.testing.assert_close(result, expected)
    assert len(calls) == 2


@needs_gpu
def test_graphs_that_were_used_long_ago_are_freed_and_the_others_still_work():
    """Freeing a graph also frees the cuBLAS workspace that it shares with the others."""
    check, _ = counted()

    def memory_after(scales):
        for scale in scales:
            for _ in range(3):
                torch.testing.assert_close(*check(100, scale))
        return torch.cuda.memory_allocated()

    most = cuda_graphs.MOST_GRAPHS
    full = memory_after(range(2 * most))
    assert memory_after(range(2 * most, 4 * most)) <= full
    torch.cuda.empty_cache()
    memory_after(range(3 * most, 4 * most))


@needs_gpu
def test_threads_and_streams_do_not_disturb_each_other():
    check, _ = counted()

    def work(stream):
        with torch.cuda.stream(stream):
            for _ in range(50):
                torch.testing.assert_close(*check(100))

    streams = [None, None, torch.cuda.Stream(), torch.cuda.Stream()]
    with ThreadPoolExecutor(len(streams)) as pool:
        list(pool.map(work, streams))


class MetaRecording:
    """Stands in for a CUDA graph. Recording on the meta device fails if a value is read."""

    def __init__(self, graph):
        def on_meta(value):
            return value.to("meta") if torch.is_tensor(value) else value

        constants = {name: on_meta(value) for name, value in graph.constants.items()}
        graph.function(*map(on_meta, graph.batches), **constants)
        self.graph = graph

    def replay(self):
        self.graph.results = self.graph.call()


@pytest.mark.parametrize("epsilon", [1e-3, 0.1])
@pytest.mark.parametrize(
    "cost", [uniform_cost(4, 19), ordinal_cost(range(4)), ordinal_cost(range(4)) ** 2]
)
def test_each_part_of_the_loss_can_be_recorded_and_padded_with_no_gpu(cost, epsilon, monkeypatch):
    torch.manual_seed(0)
    batches = [(torch.randn(rows, 4), torch.rand(rows, 4)) for rows in (30, 7, 12)]
    batches[1] = batches[1][1].log(), batches[1][1]  # ties, which the staircase cannot serve
    loss = SinkhornLoss(cost, epsilon, "none")
    expected = [loss(*batch) for batch in batches]

    monkeypatch.setattr(torch.cuda, "Stream", lambda _: None)
    monkeypatch.setattr(cuda_graphs._StreamGraphs, "_record", staticmethod(MetaRecording))
    graphs = cuda_graphs._StreamGraphs(torch.device("cpu"))
    monkeypatch.setattr(cuda_graphs, "_graphs_for", lambda _: graphs)
    torch.testing.assert_close([loss(*batch) for batch in 2 * batches], 2 * expected)
    assert {type(graph.recording) for graph in graphs._graphs.values()} == {MetaRecording}
