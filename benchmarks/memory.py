"""The peak memory of scripts and of public calls, on Linux. Run it to print that of the calls."""

import json
import math
import multiprocessing
import os
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from pathlib import Path

import numpy as np
import scipy.linalg  # noqa: F401  Loaded now, so that it does not count against a call.

import gaussadvice as ga
from gaussadvice import testers

MOST_BYTES, MOST_CPU_SECONDS = 4 * 2**30, 60
"""A call that passes either cap fails."""

SHAPES = {
    "tall": (400_000, 100),
    "square": (600, 400),
    "correlated": (100, 1500),
    "flat": (20, 12_000),
    "wide": (20, 300_000),
}
"""The advice is the standard normal, except for "correlated"."""

GAUSSIAN_CALLS = {
    "Moments.from_rows": lambda rows, _: ga.Moments.from_rows(rows),
    "logpdf": lambda rows, advice: advice.logpdf(rows),
    "estimate_mean": ga.estimate_mean,
    "estimate_gaussian": ga.estimate_gaussian,
    "find_discrepancies": ga.find_discrepancies,
    "certify_mean": ga.certify_mean,
    "certify_mean, exact": partial(ga.certify_mean, exact=True),
    "certify_gaussian": ga.certify_gaussian,
    "certify_gaussian, exact": partial(ga.certify_gaussian, exact=True),
    "learn_mean": partial(ga.learn_mean, epsilon=0.01),
    "learn_mean, exact": partial(ga.learn_mean, epsilon=0.01, exact=True),
    "learn_gaussian": partial(ga.learn_gaussian, epsilon=0.01),
    "learn_gaussian, exact": partial(ga.learn_gaussian, epsilon=0.01, exact=True),
    "test_and_optimize_mean": partial(ga.test_and_optimize_mean, epsilon=0.1),
    "test_and_optimize_covariance": partial(ga.test_and_optimize_covariance, epsilon=0.1),
}
BINARY_CALLS = {
    "Counts.from_rows": lambda rows, _: ga.Counts.from_rows(rows),
    "logpmf": lambda rows, advice: advice.logpmf(rows),
    "learn_product": partial(ga.learn_product, epsilon=0.01),
    "testers.product_identity_test": partial(testers.product_identity_test, resamples=99, rng=0),
}
CALLS = GAUSSIAN_CALLS | BINARY_CALLS

# getrusage would report the parent's peak if that were higher; this one restarts at exec.
_REPORT = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def peak_megabytes(script):
    """Of a script, in a process of its own."""
    output = subprocess.check_output([sys.executable, "-c", script + _REPORT], text=True)
    return int(output.split()[-1]) * 1024 / 1e6


def calls_at(shape):
    """Correlated advice is tried where it is the only d by d matrix."""
    if shape == "correlated":
        return [name for name in GAUSSIAN_CALLS if "mean" in name or name == "logpdf"]
    if shape == "wide":  # It would take little memory, but hours, to test every pair of columns.
        return [name for name in CALLS if name != "find_discrepancies"]
    return list(CALLS)


def uses_at(shape):
    """For each call: the megabytes that it took beyond its inputs, and how it ended."""
    # A fresh process with no threads can fork safely, and its children share the rows.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([sys.executable, __file__, shape], env=environment))


@cache
def _inputs(shape):
    n, d = SHAPES[shape]
    advice = ga.Gaussian(np.zeros(d), np.eye(d) + 0.5 if shape == "correlated" else None)
    bits = ga.BinaryProduct(np.full(d, 0.5))
    return (advice.sample(n, 0), advice), (bits.sample(n, 0), bits)


def _megabytes(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def _use(name, shape):
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
    normal, binary = _inputs(shape)
    before, end = _megabytes("VmRSS"), "done"
    try:
        with ga.thread_limit(2):
            CALLS[name](*(binary if name in BINARY_CALLS else normal))
    except MemoryError as error:
        end = "refused" if "max_bytes" in str(error) else "over the cap"
    return _megabytes("VmHWM") - before, end


def _use_in_a_child(name, shape):
    _inputs(shape)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        try:
            return child.submit(_use, name, shape).result()
        except BrokenProcessPool:
            return math.nan, "killed at the cap"


if __name__ == "__main__":
    for shape in sys.argv[1:]:
        print(json.dumps({name: _use_in_a_child(name, shape) for name in calls_at(shape)}))
    for shape in () if sys.argv[1:] else SHAPES:
        n, d = SHAPES[shape]
        for name, (megabytes, end) in uses_at(shape).items():
            print(f"{name} | {shape}, {n:,} × {d:,} | {megabytes:,.0f} MB | {end}", flush=True)
