"""Least squares in an l1 ball."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gaussadvice import _core
from gaussadvice._base.options import LARGEST, number, one_of
from gaussadvice._base.types import Array, Data, Rows
from gaussadvice._inputs.arrays import as_vector, real_array, require_finite
from gaussadvice._inputs.covariance import as_symmetric
from gaussadvice._inputs.frames import is_pandas, labels_of
from gaussadvice._inputs.labels import labelled
from gaussadvice.solvers.signals import solve_in_turn
from gaussadvice.solvers.solution import (
    FOREIGN_SLACK,
    Solution,
    Stop,
    checked_stop,
    native_solution,
    solution_of,
)

ROUNDINGS_ALLOWED = 100
"""How far below zero an eigenvalue of `gram` may be, in roundings for each column."""


def project_l1(v: Rows, radius: float) -> Data:
    """Project onto an l1 ball, in linear time.

    This minimises ``|x - v|_2`` subject to ``|x|_1 <= radius``, which is Equation 1 of the paper.

    Parameters
    ----------
    v : array or Series
        The point. A matrix is projected as the vector of its entries.
    radius : float
        The most that the magnitudes of the answer's entries may add up to.

    Returns
    -------
    array or Series
        The nearest point of the ball, in the shape of `v`.

    Examples
    --------
    >>> from gaussadvice.solvers import project_l1
    >>> project_l1([3.0, -2.0, 0.5], radius=3)
    array([ 2., -1.,  0.])
    """
    values = real_array(v, "v")
    projection = _core.project_l1(values.ravel(), number("radius", radius, 0))
    if projection is None:
        require_finite(values, "v", labels_of(v, "v"))
        raise ValueError("v: the values are so large that their sum overflows")
    if values.ndim != 1:
        return projection.reshape(values.shape)
    return labelled(projection, labels_of(v, "v")) if is_pandas(v) else projection


def constrained_lasso(
    gram: Rows,
    linear: Rows,
    radius: float,
    *,
    solver: str = "coordinate",
    start: Rows | None = None,
    tolerance: float = 1e-9,
    max_iterations: int = 100_000,
) -> Solution:
    """Solve a least-squares problem within an l1 ball.

    This minimises ``x' gram x / 2 - linear' x`` subject to ``|x|_1 <= radius``. To regress y on the
    columns of A, `gram` is A'A and `linear` is A'y.

    Parameters
    ----------
    gram : array or frame of shape (d, d)
        Positive semidefinite. It may be singular.
    linear : array or Series of shape (d,)
        The linear term.
    radius : float
        The most that the magnitudes of the answer's entries may add up to.
    solver : {"coordinate", "osqp"}
        The core's coordinate descent, or the general solver OSQP.
    start : array or Series of shape (d,), optional
        A point to start from, such as the answer for a nearby radius.
    tolerance : float
        "coordinate" stops when the duality gap is this fraction of its value at 0.
    max_iterations : int
        The most steps to take; below 2**31 for "osqp".

    Returns
    -------
    Solution

    Examples
    --------
    >>> from gaussadvice.solvers import constrained_lasso
    >>> constrained_lasso([[2.0, 0.0], [0.0, 1.0]], [4.0, 3.0], radius=2).x.round(6)
    array([1., 1.])
    """
    one_of("solver", solver, ("coordinate", "osqp"))
    target, labels = as_vector(linear, "linear")
    matrix, labels, rounding = as_symmetric(gram, "gram", len(target), labels)
    if not _core.is_semidefinite(matrix, ROUNDINGS_ALLOWED * rounding * len(target)):
        least = np.linalg.eigvalsh(matrix)[0]
        raise ValueError(f"gram is not positive semidefinite: its least eigenvalue is {least:.3g}")
    radius = number("radius", radius, 0, LARGEST)
    initial = np.zeros(len(target)) if start is None else as_vector(start, "start", labels)[0]
    if len(initial) != len(target):
        raise ValueError(f"start has {len(initial)} entries, but linear has {len(target)}")
    stop = checked_stop(tolerance, max_iterations, is_native=solver == "coordinate")
    if solver == "osqp" and radius > 0 and target.any():
        solution = _solve_with_osqp(matrix, target, radius, initial, stop)
    else:
        solution = native_solution(*_core.constrained_lasso(matrix, target, radius, initial, *stop))
    return solution if labels is None else replace(solution, x=labelled(solution.x, labels))


def _solve_with_osqp(
    gram: Array, linear: Array, radius: float, start: Array, stop: Stop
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
        eps_abs=stop.tolerance,
        eps_rel=stop.tolerance,
        max_iter=stop.max_iterations,
        polishing=False,  # It prints, whatever `verbose` says.
        verbose=False,
    )
    problem.warm_start(x=np.concatenate([start, np.abs(start)]) / unit)
    result = solve_in_turn(
        lambda: problem.solve(raise_error=False),
        was_interrupted=lambda result: result.info.status_val == osqp.SolverStatus.OSQP_SIGINT,
    )
    # With no iterations, the native solver makes a point feasible and measures its duality gap.
    found = unit * np.nan_to_num(result.x[:d])
    x, check = _core.constrained_lasso(
        gram, linear, radius, found, FOREIGN_SLACK * stop.tolerance, 0
    )
    solved = result.info.status_val == osqp.SolverStatus.OSQP_SOLVED and check.converged
    return solution_of(x, solved, result.info.iter, check.residual)
