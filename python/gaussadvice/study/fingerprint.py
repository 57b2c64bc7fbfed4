"""What a method is made of, so that a checkpoint can tell when it has changed.

A fingerprint is a tree that can be stored as JSON. It follows the user's own code through its
constants, defaults, closure and the globals that it names, and follows objects through the state
that they would pickle. Installed libraries count by name and version. It holds no address, path or
line number, so it is the same in another process.

Hashes of whole pickles would not do. They name an importable function without its code, and they
cannot tell a setting from a counter or a cache that the method itself changes: see `settled`.
"""

import dis
import hashlib
import json
import pickle
import random
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import TypeAlias

import numpy as np

Fingerprint: TypeAlias = "str | dict[str, Fingerprint]"

_ANYTHING = "*"
"""Stands for a part that changed while the method ran."""
_KIND = ""
"""The key under which a branch says what it is."""
_MOST_BRANCHES = 64
"""A larger container is stored as one digest."""
_DIGEST_LENGTH = 16
_PICKLE_PROTOCOL = 4
_DEFINED_AT_RUN_TIME = 1 << 9
"""Py_TPFLAGS_HEAPTYPE."""
_DEEPEST = 80
"""Keeps the walk within Python's limit on recursion."""
_SCALARS = (type(None), bool, int, float, complex, str, bytes, range, type(...))
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
"""Their state is no setting, and SciPy's distributions hold one that differs in each process."""


def fingerprint(method: object) -> Fingerprint:
    return _Walk().visit(method)


def settled(before: Fingerprint, after: Fingerprint) -> Fingerprint:
    """`before`, less the parts that running the method changed: those are state, not settings."""
    if isinstance(before, dict) and isinstance(after, dict) and before[_KIND] == after[_KIND]:
        return {key: settled(before.get(key, ""), after.get(key, "")) for key in before | after}
    return before if before == after else _ANYTHING


def first_difference(stored: Fingerprint, current: Fingerprint) -> list[str] | None:
    """The keys that lead to a part that differs, or None if the two match."""
    if stored in (_ANYTHING, current):
        return None
    if isinstance(stored, str) or isinstance(current, str):
        return []
    for key in stored | current:
        path = first_difference(stored.get(key, ""), current.get(key, ""))
        if path is not None:
            return [key, *path] if key != _KIND else []
    return None


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, object] = {}  # Holds them too, so that no id is used twice.
        self._depth = 0

    def visit(self, value: object) -> Fingerprint:
        if type(value) in _SCALARS:
            return _digest(pickle.dumps(value, _PICKLE_PROTOCOL))
        if self._depth >= _DEEPEST or isinstance(value, _GENERATORS):
            return _name(type(value))
        self._depth += 1
        result = self._describe(value)
        self._depth -= 1
        return result

    def _describe(self, value: object) -> Fingerprint:
        if type(value) is tuple:
            return self._sequence(value)
        if type(value) in (set, frozenset) and isinstance(value, Iterable):
            return _digest(*sorted(json.dumps(self.visit(item)).encode() for item in value))
        if isinstance(value, ModuleType):
            return _versioned(value.__name__, value.__name__)
        if isinstance(value, type) and _is_installed_class(value):
            return _versioned(_name(value), value.__module__)
        if isinstance(value, np.dtype | np.generic):
            return _digest(repr(value).encode())
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return _digest(f"{value.dtype}{value.shape}".encode(), value.tobytes())
        if isinstance(value, CodeType):
            layout = value.co_argcount, value.co_kwonlyargcount, value.co_names, value.co_varnames
            constants = json.dumps(self.visit(value.co_consts))
            return _digest(value.co_code, repr(layout).encode(), constants.encode())
        if id(value) in self._seen:
            return "seen"
        self._seen[id(value)] = value
        if type(value) is list:
            return self._sequence(value)
        if type(value) is dict:
            return self._branch("dict", {self._key(key): item for key, item in value.items()})
        return self._branch(_name(type(value)), _parts_of(value))

    def _key(self, key: object) -> str:
        return repr(key) if type(key) in _SCALARS else json.dumps(self.visit(key))

    def _sequence(self, items: tuple[object, ...] | list[object]) -> Fingerprint:
        numbered = {str(position): item for position, item in enumerate(items)}
        return self._branch(f"{len(items)} items", numbered)

    def _branch(self, kind: str, parts: Mapping[str, object]) -> Fingerprint:
        branch = {_KIND: kind} | {key: self.visit(part) for key, part in parts.items()}
        return branch if len(parts) <= _MOST_BRANCHES else _digest(json.dumps(branch).encode())


def _parts_of(value: object) -> dict[str, object]:
    """Everything that decides how a function, a class or another object behaves."""
    if isinstance(value, FunctionType):
        return _parts_of_function(value)
    if isinstance(value, type):
        members = vars(value).items()
        own = {name: member for name, member in members if name[:2] != "__" or callable(member)}
        return {"its bases": value.__bases__, **own}
    if isinstance(value, MethodType):
        return {"function": value.__func__, "self": value.__self__}
    if isinstance(value, property):
        return {"function": value.fget}
    if isinstance(value, cached_property):
        return {"function": value.func}
    if isinstance(value, staticmethod | classmethod):
        return {"function": value.__func__}
    if "__wrapped__" in getattr(value, "__dict__", ()):  # As from `lru_cache`, or Numba.
        return {"function": vars(value)["__wrapped__"]}
    return {"its class": type(value), **_pickled_state(value)}


def _parts_of_function(function: FunctionType) -> dict[str, object]:
    code = function.__code__
    parts: dict[str, object] = {"its defaults": (function.__defaults__, function.__kwdefaults__)}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            parts[name] = cell.cell_contents
        except ValueError:  # The variable has no value yet.
            continue
    module = function.__globals__.get("__name__", "")
    if _is_installed(sys.modules.get(module)):
        return parts | {"its code": _versioned(f"{module}.{code.co_qualname}", module)}
    instructions = list(_instructions(code))
    for step in instructions:
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
            parts[step.argval] = function.__globals__[step.argval]
    attributes = [step.argval for step in instructions if step.opcode in dis.hasname]
    for name, part in list(parts.items()):
        parts.update(_members(name, part, attributes, ()))
    return parts | {"its code": code, "its attributes": vars(function)}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _members(
    name: str, module: object, attributes: list[str], parents: tuple[object, ...]
) -> Iterator[tuple[str, object]]:
    """What code with these attributes may read from one of the user's own modules."""
    if not isinstance(module, ModuleType) or module in parents or _is_installed(module):
        return
    for attribute in dict.fromkeys(attributes):
        if attribute in vars(module):
            path, member = f"{name}.{attribute}", vars(module)[attribute]
            yield path, member
            yield from _members(path, member, attributes, (*parents, module))


def _pickled_state(value: object) -> dict[str, object]:
    try:
        recipe = value.__reduce_ex__(_PICKLE_PROTOCOL)
    except Exception:  # A lock, an open file or a connection: it holds no setting.
        return {}
    if isinstance(recipe, str):
        return {"name": recipe}
    _, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
    contents = {"arguments": arguments, "items": list(items or ()), "pairs": dict(pairs or ())}
    parts = {f"its {name}": part for name, part in contents.items() if part}
    if type(state) is dict:
        return parts | {str(name): part for name, part in state.items()}
    return parts | {"its state": state}


def _is_installed(module: ModuleType | None) -> bool:
    """Whether it belongs to Python or to a library, rather than to the user."""
    if module is None or module.__name__ == "__main__":
        return False
    is_built_in = getattr(module.__spec__, "origin", None) == "built-in"
    if is_built_in or module.__name__.partition(".")[0] == "gaussadvice":
        return True
    file = getattr(module, "__file__", None)
    return file is not None and any(map(Path(file).is_relative_to, _library_folders()))


def _is_installed_class(kind: type) -> bool:
    """A class that `exec` made claims to be built in too."""
    if kind.__module__ == "builtins":
        return not kind.__flags__ & _DEFINED_AT_RUN_TIME
    return _is_installed(sys.modules.get(kind.__module__))


@cache
def _library_folders() -> list[str]:
    return [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]


def _versioned(name: str, module: str) -> str:
    package = sys.modules.get(module.partition(".")[0])
    return f"{name} {getattr(package, '__version__', '')}".strip()


def _name(kind: type) -> str:
    return kind.__qualname__


def _digest(*pieces: bytes) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()[:_DIGEST_LENGTH]
