"""What the iterative solvers return."""

from dataclasses import dataclass
from typing import Any

from gaussadvice import _core


@dataclass(frozen=True)
class Solution:
    x: Any
    """Feasible even if not converged. If the problem is infeasible, all NaN."""
    status: str
    """"solved", "not converged" or "infeasible"."""
    iterations: int
    residual: float
    """How far from optimal the solver stopped, free of units."""

    @property
    def converged(self) -> bool:
        return self.status == "solved"


def solution_of(x: Any, converged: bool, iterations: int, residual: float) -> Solution:
    return Solution(x, "solved" if converged else "not converged", iterations, residual)


def native_solution(x: Any, report: _core.SolverReport) -> Solution:
    return solution_of(x, report.converged, report.iterations, report.residual)
