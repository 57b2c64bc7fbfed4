"""Times every public job beside its best alternative, at the machine's best and held to AVX2.

`speed.py GROUP ...` prints only those groups, and leaves the docs alone. With `--here`, it measures
once, in this process, which suits a profiler.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
from typing import NamedTuple

from gaussadvice import _core
from races import GROUPS
from report import publish, table
from timing import show, side_by_side, threads

AVX2 = {
    "GAUSSADVICE_BUILD": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
"""Holds our core, the BLAS of NumPy and SciPy, and the loops of NumPy 2.4 or later."""


class Timing(NamedTuple):
    job: str
    size: str
    seconds: float
    rival_name: str
    ratio: float | None


def measure(race):
    calls = [race.ours] if race.rival is None else [race.ours, race.rival]
    with threads(race.threads):
        times = side_by_side(*calls)
    seconds = times[0] / race.scale
    size = race.size if race.threads == 1 else f"{race.size}, {race.threads} threads"
    ratio = None if race.rival is None else times[1] / seconds
    return Timing(race.job, size, seconds, race.rival_name, ratio)


def measure_here(groups):
    for group in groups:
        yield from map(measure, importlib.import_module(f"races.{group}").races())


def measure_in_new_process(group, environment):
    """Libraries pick their instruction set as they load."""
    command = [sys.executable, __file__, "--json", group]
    output = subprocess.check_output(command, env=os.environ | environment, text=True)
    return [Timing(*fields) for fields in json.loads(output.splitlines()[-1])]


def instruction_sets():
    """The environment for each column of ratios."""
    if _core.BUILD != "avx512":
        return {_core.BUILD.upper(): {}}
    if "avx2" not in _core.BUILDS:
        sys.exit("The AVX2 build is not installed. Run `make bench`, or pass --here.")
    return {"AVX-512": {}, "AVX2": AVX2}


def show_ratio(ratio):
    if ratio is None:
        return ""
    return f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"


def row_of(first, *others):
    ratios = [show_ratio(timing.ratio) for timing in (first, *others)]
    return [first.job, first.size, show(first.seconds), first.rival_name, *ratios]


def summary(name, timings):
    ratios = [timing.ratio for timing in timings if timing.ratio is not None]
    return (
        f"With {name}, over {len(ratios)} ratios, the geometric mean is "
        f"{statistics.geometric_mean(ratios):.1f}, the median {statistics.median(ratios):.1f} "
        f"and the least {min(ratios):.2f}."
    )


def compare(groups):
    """The table's header, rows and footer."""
    environments = instruction_sets()
    columns = {name: [] for name in environments}
    for group in groups:
        for name, environment in environments.items():
            print(f"{group}, {name}", file=sys.stderr)
            columns[name] += measure_in_new_process(group, environment)
    header = ["Job", "Input", "Time", "Alternative", *(f"Times faster, {name}" for name in columns)]
    rows = [row_of(*timings) for timings in zip(*columns.values(), strict=True)]
    return header, rows, "\n".join(summary(name, timings) for name, timings in columns.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--here", action="store_true")
    parser.add_argument("--json", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()!r}; choose from {', '.join(GROUPS)}")
    if options.json:
        print(json.dumps(list(measure_here(options.groups))))
    elif options.here:
        for timing in measure_here(options.groups or GROUPS):
            print(*row_of(timing), sep=" | ", flush=True)
    elif options.groups:
        print(table(*compare(options.groups)))
    else:
        publish("speed", *compare(GROUPS))


if __name__ == "__main__":
    main()
