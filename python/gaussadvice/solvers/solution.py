"""When the iterative solvers stop, and what they return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from gaussadvice import _core
from gaussadvice._base.options import fraction, whole_number
from gaussadvice._base.types import Array, Data

MOST_NATIVE_ITERATIONS = 2**63 - 1
MOST_FOREIGN_ITERATIONS = 2**31 - 1
"""OSQP and SCS count in 32 bits."""
FOREIGN_SLACK = 1e3
"""OSQP and SCS measure error in their own ways, so our check allows this many tolerances."""


class Stop(NamedTuple):
    tolerance: float
    max_iterations: int


def checked_stop(tolerance: float, max_iterations: int, *, is_native: bool) -> Stop:
    most = MOST_NATIVE_ITERATIONS if is_native else MOST_FOREIGN_ITERATIONS
    return Stop(
        fraction("tolerance", tolerance), whole_number("max_iterations", max_iterations, 1, most)
    )


@dataclass(frozen=True)
class Solution:
    """What `constrained_lasso` and `nearest_covariance` return.

    Attributes
    ----------
    x : array, Series or DataFrame
        The answer, labelled if the input was. It is feasible even if the solver did not converge,
        and all NaN if the problem is infeasible.
    status : {"solved", "not converged", "infeasible"}
        How the solver ended.
    iterations : int
        How many steps it took.
    residual : float
        How far from optimal it stopped, free of units.

    Examples
    --------
    >>> from gaussadvice.solvers import nearest_covariance
    >>> solution = nearest_covariance([[1.0, 0.0], [0.0, 1.0]], radius=1, floor=3)
    >>> solution.status, solution.converged
    ('infeasible', False)
    """

    x: Data
    status: Literal["solved", "not converged", "infeasible"]
    iterations: int
    residual: float

    @property
    def converged(self) -> bool:
        """Whether `status` is "solved"."""
        return self.status == "solved"


def solution_of(x: Array, converged: bool, iterations: int, residual: float) -> Solution:
    return Solution(x, "solved" if converged else "not converged", iterations, residual)


def native_solution(x: Array, report: _core.SolverReport) -> Solution:
    return solution_of(x, report.converged, report.iterations, report.residual)
