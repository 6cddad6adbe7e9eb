"""The decorator that compiles inner loops with numba, and its content-addressed cache.

numba invalidates a cached function when its own source file changes. The machine code also embeds the functions,
constants and tuple layouts that the function takes from other files, so here the cache key is a digest of all of
those. It omits line numbers, comments and docstrings, so an edit elsewhere in a file recompiles nothing.
"""

import glob
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])

# numba compiles a callee again for each literal or narrower integer that it is passed, and `int` changes neither.
to_int64 = cast(Callable[[Any], int], np.int64)


def jit_compile(function: Function) -> Function:
    """Compile `function` on its first call and cache the machine code on disk. Calls release the GIL."""
    dispatcher = _create_dispatcher(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _ContentCache(dispatcher)
    return cast(Function, dispatcher)


def jit_inline(function: Function) -> Function:
    """Compile a `function` that only compiled code calls, that allocates no array and that returns none.

    It is inlined into its callers, and cached only as part of them. It does no reference counting, which would cost
    two atomic operations for each array of each argument. So splitting a loop into such functions does not slow it.
    """
    return cast(Function, _create_dispatcher(function, _nrt=False, forceinline=True, no_cpython_wrapper=True))


def _create_dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    return numba.njit(error_model="numpy", nogil=True, no_cfunc_wrapper=True, **options)(function)


class _ContentCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, with the function's digest in the file names in place of its line number."""

    def __init__(self, dispatcher: Any) -> None:
        function = dispatcher.py_func
        super().__init__(function)
        self._dispatcher = dispatcher
        # The callees may not be defined yet, so the digest waits for the first call.
        del self._cache_file
        self._prefix = f"{Path(function.__code__.co_filename).stem}.{function.__name__}-"
        self._suffix = f".{sys.implementation.cache_tag}"

    @cached_property
    def _cache_file(self) -> Any:
        digest = _compute_digest(self._dispatcher)
        return IndexDataCacheFile(self.cache_path, self._prefix + digest + self._suffix, digest)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba compares named tuples by class and element types, which misses a change in the order of the fields.
        fields = tuple(getattr(argument, "fields", None) for argument in signature)
        return signature, codegen.magic_tuple(), fields

    def save_overload(self, signature: Any, compiled: Any) -> None:
        super().save_overload(signature, compiled)
        for path in Path(self.cache_path).glob(f"{glob.escape(self._prefix)}*{self._suffix}.*nb[ic]"):
            if _compute_digest(self._dispatcher) not in path.name:
                with suppress(OSError):
                    path.unlink()


@cache
def _compute_digest(dispatcher: Any) -> str:
    """Return a digest of a compiled function and of everything that compiling it reads."""
    parts = [np.__version__, *_describe_global(dispatcher, (), set())]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:20]


def _describe_function(function: Callable[..., Any], visited: set[object]) -> Iterator[str]:
    yield f"{function.__module__}.{function.__qualname__} {function.__defaults__!r}"
    if function in visited:
        return
    visited.add(function)
    for annotation in function.__annotations__.values():
        yield repr(getattr(annotation, "_fields", None))
    for code in _walk_code(function.__code__):
        constants = [value for value in code.co_consts if not isinstance(value, CodeType)]
        if function.__doc__:
            constants = [value for value in constants if value != function.__doc__]
        yield f"{code.co_code.hex()} {code.co_argcount} {code.co_names} {code.co_varnames} {constants}"
        for name in code.co_names:
            if name in function.__globals__:
                yield from _describe_global(function.__globals__[name], code.co_names, visited)


def _describe_global(value: Any, attributes: tuple[str, ...], visited: set[object]) -> Iterator[str]:
    if isinstance(value, ModuleType):
        yield value.__name__
        if value is not np and (value, attributes) not in visited:
            visited.add((value, attributes))
            for name in attributes:
                if name in vars(value):
                    yield from _describe_global(vars(value)[name], attributes, visited)
    elif inspect.isfunction(function := getattr(value, "py_func", value)):
        yield repr(sorted(getattr(value, "targetoptions", {}).items()))
        yield from _describe_function(function, visited)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    else:
        yield f"{value!r} {getattr(value, '_fields', '')}"


def _walk_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _walk_code(constant)
