"""Compiled kernels on disk, used only if they are whole and their source is unchanged.

Numba's own cache looks at the date of one source file, and fails for good on a damaged entry.
Here each entry starts with a checksum of its code and of all that the code was made from.
"""

import contextlib
import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize, types

_OPTIONS = Path(__file__).with_name("jit.py").read_bytes()  # they shape every kernel
_sources: dict[str, bytes] = {}  # each file as it was when it was imported


def remember_source(function: Callable[..., Any]) -> None:
    """Call this for every function that becomes compiled code."""
    if (file := inspect.getfile(function)) not in _sources:
        _sources[file] = hashlib.sha256(Path(file).read_bytes()).digest()


class KernelCache(caching.FunctionCache):
    """Raises RuntimeError if no folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Entries(function, Path(self.cache_path))


class _Entries:
    """One file for each signature and processor. A `key` names both, the signature first."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._function, self._folder = function, folder
        self._name = f"{Path(inspect.getfile(function)).stem}.{function.__qualname__}"

    def load(self, key: tuple[Any, ...]) -> Any:
        try:
            content = self._file(key).read_bytes()
        except OSError:
            return None
        checksum, code = content[:32], content[32:]
        return pickle.loads(code) if checksum == self._checksum(key, code) else None

    def save(self, key: tuple[Any, ...], compiled: Any) -> None:
        code, draft = serialize.dumps(compiled), self._folder / f"{uuid.uuid4().hex}.tmp"
        with contextlib.suppress(OSError):  # a full disk costs only the next start's time
            try:
                draft.write_bytes(self._checksum(key, code) + code)
                draft.replace(self._file(key))
            finally:
                draft.unlink(missing_ok=True)

    def flush(self) -> None:
        for file in self._folder.glob(f"{self._name}.*.nbc"):
            file.unlink()

    def _file(self, key: tuple[Any, ...]) -> Path:
        variant = repr((key[:2], numba.__version__, np.__version__, sys.version_info[:2]))
        return (
            self._folder / f"{self._name}.{hashlib.sha256(variant.encode()).hexdigest()[:16]}.nbc"
        )

    def _checksum(self, key: tuple[Any, ...], code: bytes) -> bytes:
        checksum = hashlib.sha256(code + _OPTIONS)
        for part in _ingredients((key[0], key[2:], self._function), set()):
            checksum.update(part)
        return checksum.digest()


def _ingredients(value: Any, seen: set[FunctionType]) -> Iterator[bytes]:
    """What compiling takes from a value: source files, constants, and the order of fields."""
    if isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(value, int | float | complex | str | np.generic):
        yield repr(value).encode()
    elif isinstance(value, tuple | types.BaseTuple):
        yield repr(getattr(value, "fields", getattr(value, "_fields", ()))).encode()
        for each in value:
            yield from _ingredients(each, seen)
    elif isinstance(value, type):
        yield repr((value.__name__, getattr(value, "_fields", ()))).encode()
    elif isinstance(function := inspect.unwrap(value), FunctionType) and function not in seen:
        seen.add(function)
        if source := _sources.get(inspect.getfile(function)):
            yield source
            yield from _ingredients(tuple(_globals_of(function)), seen)


def _globals_of(function: FunctionType) -> Iterator[Any]:
    """The values that a function names, directly or in one of the project's modules."""
    names, scopes = list(_names_in(function.__code__)), [function.__globals__]
    package = function.__module__.partition(".")[0]
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield value
            elif value.__name__.startswith(f"{package}.") and scope is scopes[0]:
                scopes.append(vars(value))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
