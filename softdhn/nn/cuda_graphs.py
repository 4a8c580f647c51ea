"""Replaying many small operations as one CUDA graph.

On a small batch a GPU is idle most of the time, while Python launches one kernel after another. A
graph launches them all at once. It is recorded in milliseconds, with no compiler.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from functools import cache, wraps
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

Function = TypeVar("Function", bound=Callable[..., tuple[Tensor, ...]])

LARGEST_INPUT = 2**18  # entries; past that, a kernel takes longer than its launch
SMALLEST_INPUT = 2**10  # smaller ones take no less time, so they share one graph
MOST_GRAPHS = 64  # per stream; the one used longest ago goes first

_LOCK = threading.Lock()  # a graph has one set of tensors, and a process records one at a time


def cuda_graphed(function: Function) -> Function:
    """Runs `function` as a CUDA graph on small batches on a GPU, and as it is anywhere else.

    The batch is the last dimension of each positional argument and of each result, and its columns
    must not affect each other. Keywords are other tensors on the GPU, or hashable constants. The
    function may not change its arguments or read a value back, and has no gradient.
    """

    @wraps(function)
    def run(*batches: Tensor, **constants: Any) -> tuple[Tensor, ...]:
        graphs = _graphs_for(batches[0])
        if graphs is None:
            return function(*batches, **constants)
        return graphs.run(function, batches, constants)

    return cast(Function, run)


class _Graph:
    """One function, on tensors of its own that each call's arguments are copied into.

    They have room for `columns`, so batches of many sizes share a graph. The first call is not
    recorded, as there may never be a second.
    """

    def __init__(
        self,
        function: Callable[..., tuple[Tensor, ...]],
        batches: Sequence[Tensor],
        constants: dict[str, Any],
        columns: int,
    ) -> None:
        self.function = function
        with torch.inference_mode(False):  # they outlive the caller's mode
            self.batches = [batch.new_ones(*batch.shape[:-1], columns) for batch in batches]
            self.constants = {
                name: value.new_empty(value.shape) if isinstance(value, Tensor) else value
                for name, value in constants.items()
            }
        self.has_run = False
        self.recording: torch.cuda.CUDAGraph | None = None
        self.results: tuple[Tensor, ...] = ()

    def load(self, batches: Sequence[Tensor], constants: dict[str, Any]) -> None:
        for own, batch in zip(self.batches, batches, strict=True):
            own.narrow(-1, 0, batch.shape[-1]).copy_(batch)
        for name, value in constants.items():
            if isinstance(value, Tensor):
                self.constants[name].copy_(value)

    def call(self) -> tuple[Tensor, ...]:
        self.has_run = True
        return self.function(*self.batches, **self.constants)


class _StreamGraphs:
    """The graphs that run on one stream. They take turns, and so share their working memory."""

    def __init__(self, device: torch.device) -> None:
        self._graphs: OrderedDict[Hashable, _Graph] = OrderedDict()
        self._recording_stream = torch.cuda.Stream(device)  # the default one cannot record

    def run(
        self,
        function: Callable[..., tuple[Tensor, ...]],
        batches: Sequence[Tensor],
        constants: dict[str, Any],
    ) -> tuple[Tensor, ...]:
        count = batches[0].shape[-1]
        needed = max(count, SMALLEST_INPUT // len(batches[0]), 1)
        columns = 1 << (needed - 1).bit_length()  # the next power of two
        key = (
            function,
            columns,
            torch.are_deterministic_algorithms_enabled(),
            *((batch.shape[:-1], batch.dtype) for batch in batches),
            *((name, _signature(value)) for name, value in constants.items()),
        )
        with _LOCK, torch.no_grad():
            graph = self._graphs.pop(key, None) or _Graph(function, batches, constants, columns)
            self._graphs[key] = graph
            if len(self._graphs) > MOST_GRAPHS:
                self._graphs.popitem(last=False)
            graph.load(batches, constants)
            results = self._replay(graph) if graph.has_run else graph.call()
            return tuple(result.narrow(-1, 0, count).clone() for result in results)

    def _replay(self, graph: _Graph) -> tuple[Tensor, ...]:
        if graph.recording is None:
            graph.recording = self._record(graph)
        graph.recording.replay()
        return graph.results

    def _record(self, graph: _Graph) -> torch.cuda.CUDAGraph:
        """Unlike `torch.cuda.graph`, it neither waits for the GPU nor empties the memory cache."""
        pools = (other.recording.pool() for other in self._graphs.values() if other.recording)
        # A thread's cuBLAS handle cannot be made while recording. Its workspace for the recording
        # stream can, and then lies in the pool, which outlives any one graph.
        with torch.cuda.device(self._recording_stream.device):
            torch.cuda.current_blas_handle()
        recording = torch.cuda.CUDAGraph()
        with torch.cuda.stream(self._recording_stream), torch.inference_mode(False):
            recording.capture_begin(next(pools, None), capture_error_mode="thread_local")
            try:
                graph.results = graph.call()
            finally:
                recording.capture_end()
        return recording


def _graphs_for(batch: Tensor) -> _StreamGraphs | None:
    """None where a graph would not help, or where the caller is making one of their own."""
    if not batch.is_cuda or batch.numel() > LARGEST_INPUT:
        return None
    if torch.compiler.is_compiling() or torch.cuda.is_current_stream_capturing():
        return None
    return _graphs_on(torch.cuda.current_stream(batch.device))


@cache
def _graphs_on(stream: torch.cuda.Stream) -> _StreamGraphs:
    return _StreamGraphs(stream.device)


def _signature(constant: Any) -> Hashable:
    return (constant.shape, constant.dtype) if isinstance(constant, Tensor) else constant
