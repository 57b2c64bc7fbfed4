import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from gaussadvice.solvers import constrained_lasso, nearest_covariance, project_l1
from rivals import project_by_sorting

EXACT = {"solver": "CLARABEL", "tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-9}


@given(arrays(float, st.integers(1, 90), elements=st.floats(-1e3, 1e3)), st.floats(1e-6, 1e4))
def test_projection_matches_sorting(v, radius):
    projection = project_l1(v, radius)
    assert_allclose(projection, project_by_sorting(v, radius), atol=1e-9)
    assert np.abs(projection).sum() <= radius * (1 + 1e-11)


@pytest.mark.parametrize("fraction", [1e-7, 0.01, 0.5, 2])
def test_projection_of_long_vectors(rng, fraction):
    for v in (
        rng.standard_normal(700_001),
        rng.standard_cauchy(40_000),
        np.arange(65_536) % 32 == 0,
    ):
        radius = fraction * np.abs(v).sum()
        assert_allclose(project_l1(v, radius), project_by_sorting(v * 1.0, radius), atol=1e-8)


def test_projection_edges():
    assert not project_l1([1, -2], 0).any()
    assert project_l1([1, -2], np.inf).tolist() == [1, -2]
    assert project_l1([1e20, 3, -1e20], 1).tolist() == [0.5, 0, -0.5]
    with pytest.raises(ValueError, match="nan at entry 40"):
        project_l1([*range(40), np.nan, *range(40)], 1)
    with pytest.raises(ValueError, match="radius"):
        project_l1([1], -1)


def lasso_problem(kind, d, rng):
    design = rng.standard_normal((d // 2 if "singular" in kind else 2 * d, d))
    if kind == "ill-conditioned":
        design = design * np.geomspace(1, 1e-4, d) @ np.linalg.qr(rng.standard_normal((d, d)))[0]
    if kind == "duplicates":
        design[:, 1], design[:, 2] = design[:, 0], 0
    linear = (
        rng.standard_normal(d)
        if kind == "singular and unbounded"
        else design.T @ rng.standard_normal(len(design))
    )
    return design, linear


KINDS = ["regular", "ill-conditioned", "singular", "singular and unbounded", "duplicates"]


@pytest.mark.parametrize("radius", [0.1, 3, 100])
@pytest.mark.parametrize("kind", KINDS)
def test_lasso_solvers_agree_with_cvxpy(rng, kind, radius):
    design, linear = lasso_problem(kind, 40, rng)
    x = cp.Variable(40)
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(design @ x) / 2 - linear @ x), [cp.norm1(x) <= radius]
    )
    best = problem.solve(solver="CLARABEL")
    for solver in ("coordinate", "osqp"):
        solution = constrained_lasso(design.T @ design, linear, radius, solver=solver)
        assert solution.converged, solver
        assert np.abs(solution.x).sum() <= radius * (1 + 1e-11)
        assert np.square(design @ solution.x).sum() / 2 - linear @ solution.x == pytest.approx(
            best, rel=1e-6
        )
        assert_allclose(design @ solution.x, design @ x.value, atol=2e-3)


@given(
    st.sampled_from(KINDS),
    st.integers(3, 60),
    st.floats(-3, 5),
    st.floats(-5, 5),
    st.integers(0, 999),
)
def test_lasso_closes_its_duality_gap_at_any_scale(kind, d, log_radius, log_scale, seed):
    design, linear = lasso_problem(kind, d, np.random.default_rng(seed))
    gram, linear, radius = (
        design.T @ design * 100**log_scale,
        linear * 100**log_scale,
        10**log_radius,
    )
    solution = constrained_lasso(gram, linear, radius)
    gradient = gram @ solution.x - linear
    assert solution.converged
    assert (
        gradient @ solution.x + radius * np.abs(gradient).max()
        <= 1e-7 * radius * np.abs(linear).max()
    )


def test_lasso_warm_start_and_edges(rng):
    design, linear = lasso_problem("regular", 30, rng)
    gram = design.T @ design
    cold = constrained_lasso(gram, linear, 1)
    assert constrained_lasso(gram, linear, 1, start=cold.x).iterations == 0 < cold.iterations
    assert_allclose(constrained_lasso(gram, linear, 1, start=100 * linear).x, cold.x, atol=1e-8)
    assert_allclose(constrained_lasso(np.eye(30), linear, 5).x, project_l1(linear, 5), atol=1e-8)
    assert_allclose(constrained_lasso(np.zeros((2, 2)), [1, -3], 2).x, [0, -2], atol=1e-8)
    assert not constrained_lasso(gram, linear, 0).x.any()
    with pytest.raises(ValueError, match="least eigenvalue is -1"):
        constrained_lasso([[1, 2], [2, 1]], [1, 1], 1)


@pytest.mark.parametrize("solver", ["coordinate", "osqp"])
def test_an_unconverged_lasso_says_so_and_is_feasible(rng, solver):
    design, linear = lasso_problem("ill-conditioned", 40, rng)
    solution = constrained_lasso(design.T @ design, linear, 30, solver=solver, max_iterations=1)
    assert (solution.converged, solution.status) == (False, "not converged")
    assert solution.residual > 1e-9
    assert np.abs(solution.x).sum() <= 30 * (1 + 1e-11)


def covariance_problem(d, rng):
    sample = np.atleast_2d(np.cov(rng.standard_normal((d, 2 * d))))
    return sample, 0.5 * np.abs(sample - np.eye(d)).sum()


def assert_feasible(x, radius, floor):
    assert np.abs(x - np.eye(len(x))).sum() <= radius * (1 + 1e-10) + 1e-12
    assert np.linalg.eigvalsh(x)[0] >= floor - 1e-10 * max(1, floor)


@pytest.mark.parametrize(("d", "floor"), [(6, 0.8), (10, 0.7), (16, 1.0)])
def test_equation_10_solvers_agree_with_both_constraints_active(rng, d, floor):
    sample, radius = covariance_problem(d, rng)
    a = cp.Variable((d, d), symmetric=True)
    constraints = [cp.sum(cp.abs(a - np.eye(d))) <= radius, a >> floor * np.eye(d)]
    cp.Problem(cp.Minimize(cp.sum_squares(a - sample)), constraints).solve(**EXACT)
    assert constraints[0].dual_value > 1e-3
    assert np.trace(constraints[1].dual_value) > 1e-3
    for solver in ("native", "scs"):
        solution = nearest_covariance(sample, radius, floor=floor, solver=solver)
        assert solution.converged
        assert_allclose(solution.x, a.value, atol=1e-5)
        assert_feasible(solution.x, radius, floor)


@pytest.mark.parametrize("solver", ["native", "scs"])
def test_equation_10_reports_trouble(rng, solver):
    sample, radius = covariance_problem(8, rng)
    infeasible = nearest_covariance(sample, 1, floor=1.2, solver=solver)
    assert (infeasible.status, infeasible.converged) == ("infeasible", False)
    stopped = nearest_covariance(sample, radius, floor=0.8, solver=solver, max_iterations=2)
    assert not stopped.converged
    assert stopped.residual > 1e-8
    assert_feasible(stopped.x, radius, 0.8)
    scaled = nearest_covariance(1e5 * sample, radius, floor=0.8, solver=solver, max_iterations=500)
    assert_feasible(scaled.x, radius, 0.8)
    assert_allclose(nearest_covariance(sample, 0, floor=1, solver=solver).x, np.eye(8), atol=1e-9)
    assert_allclose(nearest_covariance([[3]], 1, floor=0, solver=solver).x, [[2]], atol=1e-6)
