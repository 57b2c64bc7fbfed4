"""The l1 programs."""

from functools import partial

import numpy as np

import rivals
from cases import sparse_shift
from gaussadvice import solvers
from races.data import normals, rng
from timing import Race


def races():
    for d in (500, 10**6, 10**7):
        v = rng.standard_normal(d)
        yield Race(
            "`project_l1`",
            f"d = {d:,}",
            partial(solvers.project_l1, v, d / 20),
            "NumPy sort",
            partial(rivals.project_by_sorting, v, d / 20),
        )
    for d, decay in ((50, 0), (500, 0), (500, 0.95)):
        design = (
            normals(2 * d, d)
            @ np.linalg.cholesky(decay ** np.abs(np.subtract.outer(range(d), range(d)))).T
        )
        gram = design.T @ design / (2 * d)
        linear = gram @ sparse_shift(d, 0.1, rng) + design.T @ rng.standard_normal(2 * d) / (2 * d)
        ours, theirs = (
            partial(solvers.constrained_lasso, gram, linear, d / 12),
            partial(rivals.osqp_lasso, gram, linear, d / 12, 1e-7),
        )
        np.testing.assert_allclose(ours().x, theirs(), atol=1e-4)
        yield Race(
            "`constrained_lasso`",
            f"d = {d}, correlation {decay}",
            ours,
            "OSQP",
            theirs,
        )
    for d in (50, 100, 500):
        s = np.cov(normals(d, 2 * d))
        solve = partial(solvers.nearest_covariance, s, 0.3 * np.abs(s - np.eye(d)).sum(), floor=0.7)
        if d == 500:
            yield Race("`nearest_covariance`", "d = 500", solve)
            continue
        exact = solve(tolerance=1e-12).x
        assert abs(np.linalg.eigvalsh(exact)[0] - 0.7) < 1e-9, "the floor must be active"

        def loosest(solver):
            """At the loosest tolerance that gets every entry right to 1e-5."""
            calls = (partial(solve, solver=solver, tolerance=10.0**-k) for k in range(3, 12))
            return next(call for call in calls if np.abs(call().x - exact).max() < 1e-5)

        yield Race(
            "`nearest_covariance`",
            f"d = {d}",
            loosest("native"),
            "SCS on the lifting",
            loosest("scs"),
        )
