"""Loads the fastest installed build of the C++ core that this CPU runs.

The environment variable GAUSSADVICE_BUILD names another.
"""

import importlib
import importlib.util
import os

_runnable = importlib.import_module("gaussadvice._cpu").BUILDS.split()
BUILDS = [name for name in _runnable if importlib.util.find_spec(f"gaussadvice._core_{name}")]
if not BUILDS:
    raise ImportError(
        f"gaussadvice was compiled for a newer CPU than this one, which runs {_runnable}. Install "
        "it again here, or give pip `-C cmake.define.GAUSSADVICE_BUILDS=all` for a portable build."
    )

BUILD = os.environ.get("GAUSSADVICE_BUILD") or BUILDS[0]
if BUILD not in BUILDS:
    raise ImportError(
        f"GAUSSADVICE_BUILD is {BUILD!r}, but the installed builds that this CPU runs are {BUILDS}"
    )

_module = importlib.import_module(f"gaussadvice._core_{BUILD}")
globals().update({name: value for name, value in vars(_module).items() if name[0] != "_"})
FOLDER = os.path.dirname(str(_module.__file__))
