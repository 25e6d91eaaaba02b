"""Compiled kernels on disk, used only if they are whole and their source is unchanged.

Numba's own cache looks at the date of one source file, fails for good on a damaged entry, and
reads only from a folder that it could write to. Here each entry starts with a checksum of its code
and of all that the code was made from.
"""

import hashlib
import inspect
import os
import pickle
import sys
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize, types
from numba.core.runtime import rtsys

NOWHERE = (
    "no folder for compiled code is writable, so every start compiles again: run "
    "`astar-planner compile` as the user who installed it, or set NUMBA_CACHE_DIR"
)
unstored: set[str] = set()  # the kernels that this has befallen

_OPTIONS = Path(__file__).with_name("jit.py").read_bytes()  # they shape every kernel
_sources: dict[str, bytes] = {}  # each file as it was when it was imported


def remember_source(function: Callable[..., Any]) -> None:
    """Call this for every function that becomes compiled code."""
    if (file := inspect.getfile(function)) not in _sources:
        _sources[file] = hashlib.sha256(Path(file).read_bytes()).digest()


class KernelCache(caching.NullCache):
    """One file for each signature and processor, beside the source or in `NUMBA_CACHE_DIR`.

    What cannot be written there goes to the user's own cache.
    """

    reduce = caching.CompileResultCacheImpl.reduce
    rebuild = caching.CompileResultCacheImpl.rebuild

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that stored code needs; the compiler takes 7 MB more
        for file in self._files(signature, context.codegen()):
            with suppress(OSError):
                content = file.read_bytes()
                if content[:32] == self._checksum(signature, code := content[32:]):
                    return self.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            raise TypeError(f"{self._function.__name__} holds an address, so it cannot be stored")
        code = serialize.dumps(self.reduce(compiled))
        for file in self._files(signature, compiled.codegen):
            with suppress(OSError):
                _write_whole(file, self._checksum(signature, code) + code)
                return
        unstored.add(self._function.__name__)
        warnings.warn(NOWHERE, stacklevel=1)

    def _files(self, signature: Any, codegen: Any) -> tuple[Path, Path]:
        versions = numba.__version__, np.__version__, sys.version_info[:2]
        source, variant = Path(inspect.getfile(self._function)), (signature, codegen.magic_tuple())
        name = f"{source.stem}.{self._function.__qualname__}.{_digest((variant, versions))}.nbc"
        elsewhere = Path(f"{source.parent.name}_{_digest(source.parent)}", name)
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba")
        first = chosen / elsewhere if chosen else source.parent / "__pycache__" / name
        return first, users / elsewhere

    def _checksum(self, signature: Any, code: bytes) -> bytes:
        checksum = hashlib.sha256(code + _OPTIONS)
        for part in _ingredients((signature, self._function), set()):
            checksum.update(part)
        return checksum.digest()


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _write_whole(file: Path, content: bytes) -> None:
    """Other processes may be reading it, or writing the same."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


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
