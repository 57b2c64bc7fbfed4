"""Names for methods and their options, which are the same in every process."""

import re
from collections.abc import Callable, Mapping
from functools import partial

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def call_name(function: Callable[..., object], options: Mapping[str, object]) -> str:
    """Such as `learn_mean(epsilon=0.1)`."""
    settings = ", ".join(f"{key}={_describe(value)}" for key, value in sorted(options.items()))
    return f"{_function_name(function)}({settings})" if settings else _function_name(function)


def _describe(value: object) -> str:
    """`repr`, without what differs from one process to the next."""
    if isinstance(value, str):
        return repr(value)
    if isinstance(value, partial) or (callable(value) and hasattr(value, "__name__")):
        return _function_name(value)
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(_describe, value))) + "}"
    return _ADDRESS.sub("", repr(value))


def as_text(value: object) -> str:
    """`str`, without addresses."""
    return _ADDRESS.sub("", str(value))


def _function_name(function: Callable[..., object]) -> str:
    inner = function.func if isinstance(function, partial) else function
    return getattr(function, "__name__", getattr(inner, "__name__", type(function).__name__))
