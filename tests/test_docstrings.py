"""Every public name has a whole NumPy-style docstring, whose example runs."""

import dataclasses
import doctest
import enum
import functools
import importlib
import inspect
import re
import textwrap

import matplotlib.pyplot as plt
import pytest
from numpydoc.docscrape import NumpyDocString

MODULES = [
    importlib.import_module(f"gaussadvice{suffix}")
    for suffix in ("", ".bounds", ".plot", ".results", ".sklearn", ".solvers", ".study", ".testers")
]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
PROPERTIES = (property, functools.cached_property)


def parsed(thing):
    return NumpyDocString(inspect.getdoc(thing) or "")


def described(doc, *sections):
    entries = [entry for section in sections for entry in doc[section] if entry.desc]
    return {name.strip(" *\\") for entry in entries for name in entry.name.split(",")}


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def members(cls):
    """Those that we wrote, and that are not marked as being for the package alone."""
    found, packages = {}, ("gaussadvice", cls.__module__)
    for base in reversed(cls.__mro__):
        if base.__module__.startswith(packages):
            found |= vars(base)
    for name, member in found.items():
        is_code = isinstance(member, PROPERTIES) or inspect.isroutine(member)
        if not is_code or name.startswith("_"):
            continue
        member = getattr(cls, name)
        is_ours = isinstance(member, PROPERTIES) or member.__module__.startswith(packages)
        if is_ours and ":meta private:" not in (inspect.getdoc(member) or ""):
            yield name, member


def misses_of_function(function, is_shown_elsewhere=False):
    doc = parsed(function)
    wanted, named = parameters(function), described(doc, "Parameters")
    if not any(doc["Summary"]):
        yield "no summary"
    yield from (f"{name} is not described" for name in wanted if name not in named)
    yield from (f"{name} is not a parameter" for name in sorted(named) if name not in wanted)
    returns_nothing = inspect.signature(function).return_annotation in (None, "None")
    if not (returns_nothing or doc["Returns"] or doc["Yields"]):
        yield "no Returns"
    if not is_shown_elsewhere and ">>>" not in "".join(doc["Examples"]):
        yield "no example"


def misses_of_class(cls):
    doc = NumpyDocString(inspect.cleandoc(cls.__doc__ or ""))
    example = "\n".join(doc["Examples"])
    named = described(doc, "Parameters", "Attributes")
    if issubclass(cls, enum.Enum):
        wanted = list(cls.__members__)
    elif dataclasses.is_dataclass(cls):
        wanted = [field.name for field in dataclasses.fields(cls)]
    else:
        wanted = parameters(cls)
    if not any(doc["Summary"]):
        yield "no summary"
    yield from (f"{n} is not described" for n in wanted if n not in named and n[0] != "_")
    if ">>>" not in example:
        yield "no example"
    for name, member in members(cls):
        if not isinstance(member, PROPERTIES):
            is_shown = bool(re.search(rf"\.{name}\(", example))
            yield from (f".{name}: {miss}" for miss in misses_of_function(member, is_shown))
        elif name not in named and not inspect.getdoc(member):
            yield f".{name}: no summary"


def misses(thing):
    if inspect.isroutine(thing):
        return list(misses_of_function(thing))
    return list(misses_of_class(thing if inspect.isclass(thing) else type(thing)))


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_is_whole(name):
    assert misses(PUBLIC[name]) == []


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thing = PUBLIC[name]
    parts = (
        [thing, *(member for _, member in members(thing))] if inspect.isclass(thing) else [thing]
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    for part in parts:
        test = doctest.DocTestParser().get_doctest(inspect.getdoc(part) or "", {}, name, None, 0)
        runner.run(test, out=report.append)
    plt.close("all")
    assert not report, "".join(report)


def test_each_kind_of_miss_is_found():
    @dataclasses.dataclass
    class Careless:
        """A summary."""

        field: int

        def method(self, named, unnamed):
            pass

    Careless.method.__doc__ = textwrap.dedent("""
        Parameters
        ----------
        named, gone : int
            Described.
        """)
    assert misses(Careless) == [
        "field is not described",
        "no example",
        ".method: no summary",
        ".method: unnamed is not described",
        ".method: gone is not a parameter",
        ".method: no Returns",
        ".method: no example",
    ]
