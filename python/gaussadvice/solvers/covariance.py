"""Equation 10."""

import math
from dataclasses import replace

import numpy as np

from gaussadvice import _core
from gaussadvice._base.options import fraction, number, one_of, whole_number
from gaussadvice._base.types import Data
from gaussadvice._inputs.covariance import as_symmetric
from gaussadvice._inputs.labels import labelled
from gaussadvice.solvers.lifting import solve_lifting
from gaussadvice.solvers.solution import Solution, native_solution

SOLVERS = ("native", "scs")


def nearest_covariance(
    s: Data,
    radius: float,
    *,
    floor: float,
    solver: str = "native",
    tolerance: float = 1e-8,
    max_iterations: int = 100_000,
) -> Solution:
    """Minimises |A - s|_F subject to |vec(A - I)|_1 <= radius and A >= floor I.

    It is infeasible if floor > 1 + radius / d. "scs" solves the lifting of Appendix D.3.
    """
    one_of("solver", solver, SOLVERS)
    sample, labels, _ = as_symmetric(s, "s")
    radius, floor = number("radius", radius, 0, 1e300), number("floor", floor, -1e300, 1e300)
    stop = fraction("tolerance", tolerance), whole_number("max_iterations", max_iterations)
    if floor > _core.highest_floor(len(sample), radius):
        solution = Solution(np.full(sample.shape, np.nan), "infeasible", 0, math.inf)
    elif solver == "scs":
        solution = solve_lifting(sample, radius, floor, *stop)
    else:
        solution = native_solution(*_core.nearest_covariance(sample, radius, floor, *stop))
    return replace(solution, x=labelled(solution.x, labels))
