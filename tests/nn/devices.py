from contextlib import contextmanager

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

META = torch.device("meta")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
every_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


@contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


class OnAMac(torch.Tensor):
    """Stands in for a tensor on a Mac's GPU: it mixes with no other, and is never float64.

    Its device is "meta", so a test must make `float64_device` avoid that.
    """

    def __new__(cls, values):
        assert values.dtype != torch.float64, "a Mac's GPU has no float64"
        tensor = cls._make_wrapper_subclass(cls, values.shape, dtype=values.dtype, device="meta")
        tensor.held = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments, options=None):
        def unwrapped(tensor):
            assert isinstance(tensor, cls) or not tensor.ndim, "the devices differ"
            return getattr(tensor, "held", tensor)

        options = dict(options or {})
        device = options.pop("device", None) or torch.device("meta")
        result = operation(*tree_map_only(torch.Tensor, unwrapped, arguments), **options)
        return result if device.type == "cpu" else tree_map_only(torch.Tensor, cls, result)


class MacMode(TorchDispatchMode):
    """Within it, a tensor that is made on the meta device or moved there becomes `OnAMac`."""

    def __torch_dispatch__(self, operation, types, arguments, options=None):
        options = options or {}
        if options.get("device") == META:
            moved = operation(*arguments, **options | {"device": torch.device("cpu")})
            return OnAMac(moved)
        return operation(*arguments, **options)
