from concurrent.futures import ThreadPoolExecutor

import torch

from softdhn.nn import cuda_graphs
from softdhn.nn.cuda_graphs import cuda_graphed
from tests.nn.devices import needs_gpu

pytestmark = needs_gpu


def counted():
    """A graphed function, and the list that grows whenever its Python code runs."""
    calls = []

    @cuda_graphed
    def shifted_sums(x, *, shift, scale):
        calls.append(scale)
        return ((scale * x + shift).sum(0),)

    def check(columns, scale=2.0):
        x = torch.randn(3, columns, device="cuda")
        shift = torch.randn(3, 1, device="cuda")
        (result,) = shifted_sums(x, shift=shift, scale=scale)
        return result, (scale * x + shift).sum(0)

    return check, calls


def test_later_calls_are_replayed_and_leave_earlier_results_alone():
    check, calls = counted()
    for result, expected in [check(columns) for columns in (5, 9, 200, 1, 0, 5)]:
        torch.testing.assert_close(result, expected)
    assert len(calls) == 2


def test_graphs_that_were_used_long_ago_are_freed():
    check, _ = counted()

    def memory_after(scales):
        for scale in scales:
            for _ in range(3):
                torch.testing.assert_close(*check(100, scale))
        return torch.cuda.memory_allocated()

    most = cuda_graphs.MOST_GRAPHS
    assert memory_after(range(most)) >= memory_after(range(most, 3 * most))


def test_threads_and_streams_do_not_disturb_each_other():
    check, _ = counted()

    def work(stream):
        with torch.cuda.stream(stream):
            for _ in range(50):
                torch.testing.assert_close(*check(100))

    streams = [None, None, torch.cuda.Stream(), torch.cuda.Stream()]
    with ThreadPoolExecutor(len(streams)) as pool:
        list(pool.map(work, streams))
