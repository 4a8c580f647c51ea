"""Checksums of the code that makes a result: the user's own, and softdhn's."""

import ast
import hashlib
import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import psutil

import softdhn
from softdhn.experiments.live_code import live_checksum
from softdhn.models.class_paths import is_of_this_process
from softdhn.utils.errors import InputError

_DOTTED_NAME = re.compile(r"[^\W\d]\w*([.:][^\W\d]\w*)+")
_NAME_A_CLASS = ("network", "loss", "optimizer", "scheduler", "sampler", "pruner", "class_path")
# Every fit runs on these, so they are no part of what the user brings.
_OUR_STACK = {
    *("softdhn", "torch", "lightning", "pytorch_lightning", "torchmetrics", "torch_geometric"),
    *("numpy", "scipy", "pandas", "sklearn", "ot"),
}
# Each loaded module of the user's, and its file's checksum as it was loaded.
_imported: dict[str, tuple[ModuleSpec, str | None]] = {}


class OwnCode(NamedTuple):
    """The modules that a run's settings name, and a checksum of them with all that they import."""

    names: tuple[tuple[str, bool], ...]  # each with whether the run is sure to import it
    checksum: str | None  # None, if the run has no code of the user's
    live_classes: tuple[str, ...] = ()  # the paths of those that have no module
    live_checksum: str | None = None  # their part of `checksum`

    @classmethod
    def named_in(cls, *settings: Mapping[str, Any]) -> "OwnCode":
        named = set(_names(list(settings)))
        live = tuple(sorted({name for name, _ in named if is_of_this_process(name)}))
        in_memory, modules = live_checksum(live) if live else (None, set())
        named |= {(module, False) for module in modules}
        names = tuple(sorted(each for each in named if each[0] not in live))
        return cls(names, _checksum(names, in_memory), live, in_memory)


@cache
def require_unchanged(code: OwnCode) -> None:
    """Checks once in each process, which may import the code after its checksum was taken."""
    if _checksum(code.names, code.live_checksum) != code.checksum:
        raise InputError("your code changed while its fits were running; run the command again")


@cache
def package_checksum() -> str:
    """A checksum of softdhn's source. It tells an edited copy from the release."""
    sources = sorted(Path(softdhn.__file__).parent.rglob("*.py"))
    return _joined(_file_checksum(path) for path in sources)[:16]


def _names(value: Any, key: str = "") -> Iterator[tuple[str, bool]]:
    """All dotted text in the settings, which may name code, and whether it surely does."""
    if isinstance(value, Mapping):
        for inner_key, inner in value.items():
            yield from _names(inner, str(inner_key))
    elif isinstance(value, list):
        for inner in value:
            yield from _names(inner, key)
    elif isinstance(value, str) and _DOTTED_NAME.fullmatch(value):
        yield value, key.rpartition(".")[2] in _NAME_A_CLASS


def _checksum(names: Iterable[tuple[str, bool]], in_memory: str | None) -> str | None:
    waiting = []
    for name, is_imported in names:
        if is_imported:
            with suppress(ImportError, AttributeError, ValueError):  # its fit will say so
                pkgutil.resolve_name(name)
        waiting.append(name.replace(":", "."))

    found = {"": in_memory} if in_memory else {}
    visited = set()
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if name in visited or package in _OUR_STACK or package in sys.stdlib_module_names:
            continue
        visited.add(name)
        if parent := name.rpartition(".")[0]:
            waiting.append(parent)
        spec = _spec(name)
        if spec is None or not spec.has_location or spec.origin is None:
            continue
        source = Path(spec.origin)
        if installed := _installed_checksum(package, source):
            found[package] = installed
        elif source.is_file():
            found[name] = _file_checksum(source)
            _require_as_imported(name, source, found[name])
            waiting += [*_written_imports(source, spec), *_made_imports(name)]
    checksums = [found[name] for name in sorted(found)]
    # Stored studies of a network in one file are found by that file's own checksum.
    return _joined(checksums) if len(checksums) > 1 else next(iter(checksums), None)


def _require_as_imported(name: str, source: Path, checksum: str) -> None:
    """Refuses a module that was edited and not reloaded: its results would pass for the edit's."""
    module = sys.modules.get(name)
    spec = getattr(module, "__spec__", None)
    if module is None or spec is None or type(spec.loader) is not SourceFileLoader:
        return
    if name not in _imported or _imported[name][0] is not spec:  # reloading gives a new one
        _imported[name] = spec, None if _runs_older_code(module, source) else checksum
    if _imported[name][1] != checksum:
        raise InputError(
            f"{source} has changed since Python imported it. Reload it, or start Python again"
        )


def _runs_older_code(module: ModuleType, source: Path) -> bool:
    if source.stat().st_mtime < psutil.Process().create_time():
        return False
    written = _compiled(source)
    # A function that was deleted from the file stays in a reloaded module.
    names = {code.co_qualname for code in written} - {"<lambda>"}
    return any(code.co_qualname in names for code in _functions_of(module, source) - written)


def _functions_of(module: ModuleType, source: Path) -> set[CodeType]:
    """The code that the module's functions and methods run, where it came from `source`."""
    values = list(vars(module).values())
    values += [each for kind in values if isinstance(kind, type) for each in vars(kind).values()]
    codes = (each.__code__ for each in values if isinstance(each, FunctionType))
    return {code for code in codes if code.co_filename == str(source)}


def _compiled(source: Path) -> set[CodeType]:
    """The code of every function in the file as it is now."""
    found: list[CodeType] = []
    with suppress(SyntaxError, ValueError):
        found.append(compile(source.read_bytes(), source, "exec", dont_inherit=True))
    for code in found:
        found += [each for each in code.co_consts if isinstance(each, CodeType)]
    return set(found)


def _spec(name: str) -> ModuleSpec | None:
    """Where that module is, found without running it or its packages."""
    if loaded := getattr(sys.modules.get(name), "__spec__", None):
        return loaded
    with suppress(ImportError, ValueError, KeyError):
        parent = name.rpartition(".")[0]
        if not parent:
            return find_spec(name)
        if folders := getattr(_spec(parent), "submodule_search_locations", None):
            return PathFinder.find_spec(name, list(folders))
    return None


def _written_imports(source: Path, spec: ModuleSpec) -> Iterator[str]:
    """The modules that a source file imports, also inside functions that have not run yet."""
    try:
        tree = ast.parse(source.read_bytes())
    except (SyntaxError, ValueError):  # a compiled module
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), spec.parent)
                yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            named = (each.value for each in node.args[:1] if isinstance(each, ast.Constant))
            yield from map(str, named)


def _made_imports(name: str) -> Iterator[str]:
    """Where the things that a loaded module holds come from, however it came by them."""
    for value in list(vars(sys.modules[name]).values()) if name in sys.modules else ():
        # A package also gains each of its modules that anyone else imports.
        if isinstance(value, ModuleType) and not value.__name__.startswith(f"{name}."):
            yield value.__name__
        elif isinstance(value, type | FunctionType) and value.__module__:
            yield value.__module__


def _installed_checksum(package: str, source: Path) -> str | None:
    """An installed library's checksum, from those that its installer kept, as it may be huge."""
    if {"site-packages", "dist-packages"}.isdisjoint(source.parts):
        return None
    return _library_checksum(package)


@cache
def _library_checksum(package: str) -> str | None:
    libraries = metadata.packages_distributions().get(package, [])
    files = [file for library in sorted(libraries) for file in metadata.files(library) or []]
    checksums = [file.hash.value for file in files if file.hash and file.suffix == ".py"]
    return _joined(sorted(checksums)) if checksums else None


def _file_checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _joined(checksums: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(checksums).encode()).hexdigest()
