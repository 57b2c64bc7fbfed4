"""Loads the fastest build of the C++ core that this CPU runs; GAUSSADVICE_BUILD names another."""

import importlib
import os

_runnable = importlib.import_module("gaussadvice._cpu").BUILDS.split()
BUILD = os.environ.get("GAUSSADVICE_BUILD") or _runnable[0]
if BUILD not in _runnable:
    raise ImportError(f"GAUSSADVICE_BUILD is {BUILD!r}, but this CPU runs only {_runnable}")

_module = importlib.import_module(f"gaussadvice._core_{BUILD}")
globals().update({name: value for name, value in vars(_module).items() if name[0] != "_"})
FOLDER = os.path.dirname(str(_module.__file__))
