"""Classes that no other process can import: those of a script, a notebook or a function."""

import dis
import hashlib
import io
import pickle
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from torch import Tensor

from softdhn.models.class_paths import is_at_its_path, is_of_this_process, module_named
from softdhn.utils.errors import InputError

# What Python keeps in a class, and that says nothing of what the class does.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__doc__", "__module__"),
    *("__firstlineno__", "__annotations__"),
}


def live_checksum(paths: Iterable[str]) -> tuple[str, set[str]]:
    """A checksum of those classes with all that they refer to, and the modules among that.

    It reads them from memory. So it is blind to the rest of a script, and needs no file.
    """
    stream = io.BytesIO()
    describer = _Describer(stream)
    describer.dump(_by_place(paths))
    return hashlib.sha256(stream.getvalue()).hexdigest(), describer.modules


def packed(paths: Iterable[str]) -> bytes:
    """Those classes themselves, for `unpack` in a worker."""
    try:
        return cloudpickle.dumps(_by_place(paths))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"your classes cannot be sent to a worker: {error}. "
            "Use one worker, or put them in a module"
        ) from error


def unpack(classes: bytes) -> None:
    """Puts each class at the path that it had."""
    for (module, name), kind in pickle.loads(classes).items():
        setattr(module_named(module), name, kind)


def _by_place(paths: Iterable[str]) -> dict[tuple[str, str], Any]:
    """What the paths lead to, by module and name. One that leads nowhere fails in its fit."""
    places = (path.replace(":", ".").split(".")[:2] for path in sorted(paths))
    return {(module, name): getattr(sys.modules.get(module), name, None) for module, name in places}


class _Describer(pickle.Pickler):
    """Writes bytes that change with what code does, and not with where or when it was defined."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.modules: set[str] = set()
        self._described: set[Any] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            module = value.__module__ or ""
            if is_at_its_path(value) and not is_of_this_process(module):
                self.modules.add(module)
                return NotImplemented
            if value in self._described or module == "builtins":
                return list, ([value.__qualname__],)
            self._described.add(value)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        parts = _parts(value)
        return NotImplemented if parts is None else (list, (parts,))


def _parts(value: Any) -> list[Any] | None:
    """What a thing is made of, or None if its pickle tells that."""
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        members = {name: each for name, each in vars(value).items() if name not in _BOOKKEEPING}
        return [value.__bases__, members]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__.get(name) for name in _global_names(value.__code__)}
        enclosed = [_content(cell) for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed]
    if isinstance(value, CodeType):
        # A set's order differs between processes.
        constants = [sorted(map(repr, c)) if type(c) is frozenset else c for c in value.co_consts]
        return [value.co_code, value.co_names, value.co_varnames, constants]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, Tensor):  # its pickle holds an address
        plain = value.detach().cpu()
        if plain.is_sparse or plain.is_sparse_csr:
            plain = plain.to_sparse_coo().coalesce()
            return [plain.indices(), plain.values()]
        return [str(plain.dtype), (plain.double() if plain.is_floating_point() else plain).numpy()]
    try:
        is_a_global = isinstance(value.__reduce_ex__(pickle.DEFAULT_PROTOCOL), str)
    except (TypeError, pickle.PicklingError, RuntimeError):  # such as an open file
        return [type(value).__name__]
    # A cached function is pickled by its name alone.
    return [value.__wrapped__] if is_a_global and hasattr(value, "__wrapped__") else None


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that has no value yet
        return None
