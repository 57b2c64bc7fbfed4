"""Least squares in an l1 ball."""

from dataclasses import replace
from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.options import fraction, number, one_of, whole_number
from gaussadvice._base.types import Array, Data
from gaussadvice._inputs.arrays import as_vector, real_array, require_finite
from gaussadvice._inputs.covariance import as_symmetric
from gaussadvice._inputs.labels import is_pandas, labelled, labels_of
from gaussadvice.solvers.solution import Solution, native_solution, solution_of


def project_l1(v: Data, radius: float) -> Any:
    """Minimises |x - v|_2 subject to |x|_1 <= radius (Equation 1), in linear time.

    A matrix is projected as the vector of its entries.
    """
    values = real_array(v, "v")
    projection = _core.project_l1(values.ravel(), number("radius", radius, 0))
    if projection is None:
        require_finite(values, "v", labels_of(v, "v"))
        raise ValueError("v: the values are so large that their sum overflows")
    if values.ndim != 1:
        return projection.reshape(values.shape)
    return labelled(projection, v.index) if is_pandas(v) else projection


def constrained_lasso(
    gram: Data,
    linear: Data,
    radius: float,
    *,
    solver: str = "coordinate",
    start: Data = None,
    tolerance: float = 1e-9,
    max_iterations: int = 100_000,
) -> Solution:
    """Minimises x' gram x / 2 - linear' x subject to |x|_1 <= radius.

    `gram` is positive semidefinite, and may be singular. The "coordinate" solver stops when the
    duality gap is `tolerance` times its value at 0; the other is "osqp". `start` is a warm start.
    """
    one_of("solver", solver, ("coordinate", "osqp"))
    target, labels = as_vector(linear, "linear")
    matrix, labels, rounding = as_symmetric(gram, "gram", len(target), labels)
    if not _core.is_semidefinite(matrix, 100 * rounding * len(target)):
        least = np.linalg.eigvalsh(matrix)[0]
        raise ValueError(f"gram is not positive semidefinite: its least eigenvalue is {least:.3g}")
    radius = number("radius", radius, 0, 1e300)
    initial = np.zeros(len(target)) if start is None else as_vector(start, "start", labels)[0]
    if len(initial) != len(target):
        raise ValueError(f"start has {len(initial)} entries, but linear has {len(target)}")
    stop = fraction("tolerance", tolerance), whole_number("max_iterations", max_iterations)
    if solver == "osqp" and radius > 0 and target.any():
        solution = _solve_with_osqp(matrix, target, radius, initial, *stop)
    else:
        solution = native_solution(*_core.constrained_lasso(matrix, target, radius, initial, *stop))
    return solution if labels is None else replace(solution, x=labelled(solution.x, labels))


def _solve_with_osqp(
    gram: Array, linear: Array, radius: float, start: Array, tolerance: float, max_iterations: int
) -> Solution:
    """The variables are x and bounds u on its magnitudes: -u <= x <= u and sum(u) <= radius."""
    import osqp
    from scipy import sparse

    d, slope, curvature = len(linear), np.abs(linear).max(), gram.diagonal().max()
    # OSQP's tolerances are partly absolute, so both x and the objective are brought to order 1.
    unit = radius if curvature * radius < slope else slope / curvature
    eye = sparse.identity(d)
    cost = sparse.block_diag([np.triu(gram) * (unit / slope), sparse.csc_matrix((d, d))])
    constraints = sparse.bmat([[eye, -eye], [-eye, -eye], [None, sparse.csc_matrix(np.ones(d))]])
    problem = osqp.OSQP()
    problem.setup(
        sparse.csc_matrix(cost),
        np.concatenate([-linear / slope, np.zeros(d)]),
        sparse.csc_matrix(constraints),
        np.full(2 * d + 1, -np.inf),
        np.append(np.zeros(2 * d), radius / unit),
        eps_abs=tolerance,
        eps_rel=tolerance,
        max_iter=max_iterations,
        polishing=False,  # It prints, whatever `verbose` says.
        verbose=False,
    )
    problem.warm_start(x=np.concatenate([start, np.abs(start)]) / unit)
    result = problem.solve(raise_error=False)
    if result.info.status_val == osqp.SolverStatus.OSQP_SIGINT:
        raise KeyboardInterrupt
    # With no iterations, the native solver makes a point feasible and measures its duality gap.
    found = unit * np.nan_to_num(result.x[:d])
    x, check = _core.constrained_lasso(gram, linear, radius, found, 1e3 * tolerance, 0)
    solved = result.info.status_val == osqp.SolverStatus.OSQP_SOLVED and check.converged
    return solution_of(x, solved, result.info.iter, check.residual)
