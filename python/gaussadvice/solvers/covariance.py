"""The covariance nearest to a sample's within an l1 ball: Equation 10 of the paper."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gaussadvice import _core
from gaussadvice._base.options import LARGEST, number, one_of
from gaussadvice._base.types import Rows
from gaussadvice._inputs.covariance import as_symmetric
from gaussadvice._inputs.labels import labelled
from gaussadvice.solvers.lifting import solve_lifting
from gaussadvice.solvers.solution import Solution, checked_stop, native_solution

SOLVERS = ("native", "scs")


def nearest_covariance(
    s: Rows,
    radius: float,
    *,
    floor: float,
    solver: str = "native",
    tolerance: float = 1e-8,
    max_iterations: int = 100_000,
) -> Solution:
    """Find the matrix nearest to `s` that is close to the identity and safely positive definite.

    This minimises ``|A - s|_F`` subject to ``|vec(A - I)|_1 <= radius`` and ``A >= floor I``.

    Parameters
    ----------
    s : array or frame of shape (d, d)
        A symmetric matrix, usually a sample covariance in the advice's units.
    radius : float
        The most that the magnitudes of the entries of A - I may add up to.
    floor : float
        The least that an eigenvalue of A may be. Above 1 + radius / d, nothing is feasible.
    solver : {"native", "scs"}
        "scs" solves the semidefinite program of the paper's Appendix D.3, far more slowly.
    tolerance : float
        The relative residual at which to stop.
    max_iterations : int
        The most steps to take; below 2**31 for "scs".

    Returns
    -------
    Solution
        Its `x` is A.

    Examples
    --------
    >>> from gaussadvice.solvers import nearest_covariance
    >>> nearest_covariance([[1.0, 0.9], [0.9, 1.0]], radius=1, floor=0.1).x.round(6)
    array([[1. , 0.5],
           [0.5, 1. ]])
    """
    one_of("solver", solver, SOLVERS)
    sample, labels, _ = as_symmetric(s, "s")
    radius = number("radius", radius, 0, LARGEST)
    floor = number("floor", floor, -LARGEST, LARGEST)
    stop = checked_stop(tolerance, max_iterations, is_native=solver == "native")
    if floor > _core.highest_floor(len(sample), radius):
        solution = Solution(np.full(sample.shape, np.nan), "infeasible", 0, math.inf)
    elif solver == "scs":
        solution = solve_lifting(sample, radius, floor, stop)
    else:
        solution = native_solution(*_core.nearest_covariance(sample, radius, floor, *stop))
    return replace(solution, x=labelled(solution.x, labels))
