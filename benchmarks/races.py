"""Each public job beside its best alternative. Every function yields `Race`s."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse, special, stats
from sklearn.covariance import GraphicalLassoCV

import gaussadvice as ga
import rivals
from cases import correlated_pairs, random_advice, sparse_shift
from gaussadvice import solvers, study, testers
from gaussadvice.sklearn import AdvisedCovariance
from timing import Race, arithmetic, reading

rng = np.random.default_rng(2027)


def normals(n, d):
    return rng.standard_normal((n, d))


def standard(d):
    return ga.Gaussian(np.zeros(d))


def summaries():
    def covariance(rows, size, **options):
        limit = (
            arithmetic(rows.size * rows.shape[1])
            if rows.shape[1] > 100 and "threads" not in options
            else None
        )
        return Race(
            "`Moments.from_rows`",
            size,
            lambda: ga.Moments.from_rows(rows).covariance,
            "`np.cov`",
            lambda: np.cov(rows.T),
            limit=limit,
            **options,
        )

    large = normals(20_000, 200)
    yield covariance(normals(100, 20), "100 × 20", target=3)
    yield covariance(large, "20,000 × 200", target=1.3)
    yield covariance(large, "20,000 × 200", target=1.3, threads=2)
    yield covariance(np.asfortranarray(large), "same, Fortran order")
    yield covariance(large.astype(np.float32), "same, float32")
    yield covariance(normals(200_000, 200), "200,000 × 200")
    yield covariance(normals(4000, 2000), "4,000 × 2,000")
    yield covariance(normals(1_000_000, 3), "1,000,000 × 3")
    frame = pd.DataFrame(large)
    yield Race(
        "`Moments.from_rows`",
        "frame, 20,000 × 200",
        lambda: ga.Moments.from_rows(frame).covariance,
        "`DataFrame.cov`",
        frame.cov,
    )
    for rows, size in ((large, "20,000 × 200"), (np.asfortranarray(large), "same, Fortran order")):
        yield Race(
            "`Moments.from_rows`, mean only",
            size,
            partial(ga.Moments.from_rows, rows, covariance=False),
            "`np.mean`",
            partial(rows.mean, axis=0),
            limit=reading(rows),
        )

    bits = rng.integers(0, 2, (100_000, 1000), dtype=bool)
    forms = {
        "100,000 × 1,000 bool": bits,
        "same, Fortran order": np.asfortranarray(bits),
        "10,000 × 1,000 int64": bits[:10_000].astype(int),
        "200 × 50 bool": bits[:200, :50].copy(),
    }
    for size, rows in forms.items():
        yield Race(
            "`Counts.from_rows`",
            size,
            partial(ga.Counts.from_rows, rows),
            "`sum(axis=0)`",
            partial(rows.sum, axis=0),
            target=4 if rows is bits else None,
            limit=reading(rows) if rows.size > 1e6 else None,
        )
    packed, thin = (
        np.packbits(bits, axis=1),
        sparse.random(100_000, 1000, 0.01, "csr", bool, rng, np.ones),
    )
    yield Race(
        "`Counts.from_rows`",
        "packed, 100,000 × 1,000",
        lambda: ga.Counts.from_rows(ga.PackedBits(packed, 1000)),
        "`unpackbits`, `sum`",
        lambda: np.unpackbits(packed, axis=1).sum(axis=0),
    )
    yield Race(
        "`Counts.from_rows`",
        "CSR, 1% full",
        partial(ga.Counts.from_rows, thin),
        "`sum(axis=0)`",
        partial(thin.sum, axis=0),
    )


def distributions():
    for n, d in ((100, 10), (5000, 300)):
        p, size = random_advice(d, rng), f"{n:,} × {d}"
        q = ga.Gaussian(p.mean + 0.1 / d, p.covariance * (1 + 0.3 * np.eye(d) / np.sqrt(d)))
        fields, rows = (p.mean, p.covariance, q.mean, q.covariance), p.sample(n, rng)
        root = np.linalg.cholesky(p.covariance)
        frozen = stats.multivariate_normal(*fields[:2])
        yield Race(
            "`Gaussian`",
            f"d = {d}",
            partial(ga.Gaussian, *fields[:2]),
            "SciPy frozen normal",
            partial(stats.multivariate_normal, *fields[:2]),
        )
        yield Race(
            "`Gaussian.sample`",
            size,
            partial(p.sample, n, rng),
            "NumPy, factor kept",
            lambda: normals(n, d) @ root.T + fields[0],
        )
        yield Race(
            "`Gaussian.logpdf`",
            size,
            partial(p.logpdf, rows),
            "SciPy frozen normal",
            partial(frozen.logpdf, rows),
        )
        yield Race(
            "`kl_divergence`",
            f"d = {d}",
            partial(ga.kl_divergence, p, q),
            "SciPy Cholesky",
            partial(rivals.kl_divergence, *fields),
        )
        yield Race(
            "`total_variation`",
            f"d = {d}",
            partial(ga.total_variation, p, q),
            "SciPy `eigh`, `quad`",
            partial(rivals.gaussian_total_variation, *fields),
        )
        yield Race(
            "`hellinger`",
            f"d = {d}",
            partial(ga.hellinger, p, q),
            "NumPy Cholesky",
            partial(rivals.hellinger, *fields),
        )
    yield Race(
        "`Gaussian.sample`",
        "2,000 × 500, identity",
        partial(standard(500).sample, 2000, rng),
        "`standard_normal`",
        partial(normals, 2000, 500),
    )
    for d, size, target in ((20, 2000, 3), (200, 50, 2)):
        truth = random_advice(d, rng)
        wishart = stats.wishart(1000, truth.covariance)
        yield Race(
            "Wishart draws",
            f"{size:,} at d = {d}",
            partial(ga.simulate(truth, rng).scatters, 1000, size),
            "`scipy.stats.wishart`",
            partial(wishart.rvs, size, rng),
            target,
        )

    p = rng.uniform(0.1, 0.9, 2000)
    q = p + rng.normal(0, 0.002, 2000)
    first, second = ga.BinaryProduct(p), ga.BinaryProduct(q)
    bits = first.sample(2000, rng)
    yield Race(
        "`BinaryProduct.sample`",
        "2,000 × 2,000",
        partial(first.sample, 2000, rng),
        "`random() < p`",
        lambda: rng.random((2000, 2000)) < p,
    )
    yield Race(
        "`BinaryProduct.logpmf`",
        "2,000 × 2,000",
        partial(first.logpmf, bits),
        "NumPy product",
        lambda: bits @ special.logit(p) + np.log1p(-p).sum(),
    )
    yield Race(
        "`kl_divergence`, bits",
        "d = 2,000",
        partial(ga.kl_divergence, first, second),
        "`rel_entr`",
        lambda: (special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)).sum(),
    )
    yield Race(
        "`total_variation`, bits",
        "d = 2,000",
        partial(ga.total_variation, first, second),
        "Monte Carlo to only 1e-3",
        partial(rivals.product_total_variation, p, q, rng, 10_000),
    )


def learners():
    advice, source = standard(500), ga.simulate(standard(500), rng)

    def average(n):
        return sum(normals(151, 500).sum(axis=0) for _ in range(n // 151)) / n

    shifts = {
        "perfect": np.zeros(500),
        "1% wrong": sparse_shift(500, 0.01, rng),
        "useless": rng.standard_normal(500),
    }
    for name, shift in shifts.items():
        simulated = ga.simulate(ga.Gaussian(shift), rng)
        yield Race(
            "`learn_mean`, simulated",
            f"d = 500, {name}",
            partial(ga.learn_mean, simulated, advice, epsilon=0.1),
            "draw and average 8,758 rows",
            partial(average, 8758),
            100,
        )
    yield Race(
        "`learn_mean`, NumPy sampler",
        "d = 500, 1% wrong",
        partial(ga.learn_mean, lambda n: normals(n, 500) + shifts["1% wrong"], advice, epsilon=0.1),
        "draw and average 8,758 rows",
        partial(average, 8758),
    )
    yield Race(
        "`test_and_optimize_mean`, simulated",
        "d = 500",
        partial(ga.test_and_optimize_mean, source, advice, epsilon=0.1),
        "draw and average 8,758 rows",
        partial(average, 8758),
    )
    pairs, draw = ga.Gaussian(np.zeros(100), correlated_pairs(100, rng)), partial(normals, d=100)
    plain = "moments of 84,000 rows", partial(rivals.empirical_gaussian, draw, 84_000)
    yield Race(
        "`learn_gaussian`, simulated",
        "d = 100, pairs",
        partial(ga.learn_gaussian, ga.simulate(pairs, rng), standard(100), epsilon=0.1),
        *plain,
    )
    yield Race(
        "`learn_gaussian`, NumPy sampler",
        "d = 100, perfect",
        partial(ga.learn_gaussian, draw, standard(100), epsilon=0.1),
        *plain,
    )
    yield Race(
        "`test_and_optimize_covariance`, simulated",
        "d = 100",
        partial(
            ga.test_and_optimize_covariance, ga.simulate(pairs, rng), standard(100), epsilon=0.1
        ),
        *plain,
    )
    coins = ga.BinaryProduct(np.full(1000, 0.5))

    def toss(n):
        return rng.integers(0, 2, (n, 1000), dtype=bool)

    yield Race(
        "`learn_product`, NumPy sampler",
        "d = 1,000, perfect",
        partial(ga.learn_product, toss, coins, epsilon=0.1),
        "draw and average 33,000 rows",
        lambda: toss(33_000).mean(axis=0),
    )


def estimators():
    for d, factors in ((50, 0), (50, 5), (130, 0), (130, 5)):
        loadings = 0.4 * normals(factors, d)
        rows = stats.zscore(normals(2 * d, d) + normals(2 * d, factors) @ loadings)
        advice = ga.Gaussian(
            np.zeros(d), np.corrcoef((normals(4 * d, d) + normals(4 * d, factors) @ loadings).T)
        )
        race = "`GraphicalLassoCV`", lambda: GraphicalLassoCV().fit(rows), 20
        yield Race(
            "`estimate_gaussian`",
            f"{2 * d} × {d}, {factors} factors",
            partial(ga.estimate_gaussian, rows, advice),
            *race,
        )
        if d == 50 and factors:
            yield Race(
                "`AdvisedCovariance.fit`",
                "same, frame",
                partial(AdvisedCovariance(advice).fit, pd.DataFrame(rows)),
                *race,
            )
    for n, d in ((2000, 1000), (20_000, 100), (200_000, 100)):
        yield Race(
            "`estimate_gaussian`",
            f"{n:,} × {d:,}",
            partial(ga.estimate_gaussian, normals(n, d), random_advice(d, rng)),
        )
    for n, d in ((30, 500), (30, 100_000), (30, 1_000_000)):
        rows = normals(n, d) + sparse_shift(d, 0.2, rng) / 2
        yield Race(
            "`estimate_mean`",
            f"{n} × {d:,}",
            partial(ga.estimate_mean, rows, standard(d)),
            "binned empirical Bayes",
            partial(rivals.shrink_mean, rows),
        )


def tests():
    for n, d in ((200, 20), (20_000, 200)):
        rows, size, advice = normals(n, d), f"{n:,} × {d}", standard(d)
        for certify in (ga.certify_mean, ga.certify_gaussian):
            yield Race(f"`{certify.__name__}`", size, partial(certify, rows, advice))
        yield Race(
            "`certify_mean`, exact",
            size,
            partial(ga.certify_mean, rows, advice, exact=True),
            "NumPy, SciPy",
            partial(rivals.certify_mean, rows),
        )
        yield Race(
            "`certify_gaussian`, exact",
            size,
            partial(ga.certify_gaussian, rows, advice, exact=True),
            "NumPy, SciPy",
            partial(rivals.certify_gaussian, rows),
        )
        yield Race(
            "`find_discrepancies`",
            size,
            partial(ga.find_discrepancies, rows, advice),
            "`scipy.stats`",
            partial(rivals.discrepancies, rows, advice.mean, advice.covariance),
        )
        yield Race(
            "`covariance_statistic`",
            size,
            partial(testers.covariance_statistic, rows),
            "NumPy Gram matrix",
            partial(rivals.covariance_statistic, rows),
            limit=arithmetic(n * d * d) if n > 200 else None,
        )
    rows, scheme = normals(1000, 100), testers.Partition.random(100, 10, rng)
    blocks = list(scheme)
    yield Race(
        "`block_covariance_statistics`",
        "1,000 × 100, k = 10",
        partial(testers.block_covariance_statistics, rows, scheme),
        "NumPy loop",
        lambda: [rivals.covariance_statistic(rows[:, b]) for b in blocks],
        20,
    )
    yield Race(
        "`Partition.random`",
        "d = 100, k = 10",
        partial(testers.Partition.random, 100, 10, rng),
        "`argpartition`, unverified",
        lambda: rng.random((len(blocks), 100)).argpartition(10)[:, :10],
    )
    for d in (50, 5000):
        q = ga.BinaryProduct(rng.uniform(0.01, 0.99, d))
        a, b = q.sample(1000, rng), q.sample(1000, rng)
        yield Race(
            "`product_identity_test`",
            f"1,000 × {d:,}",
            partial(testers.product_identity_test, a, q, rng=rng),
            "NumPy Monte Carlo",
            partial(rivals.identity_pvalue, a, q.p, rng),
        )
        yield Race(
            "`product_closeness_test`",
            f"1,000 × {d:,}",
            partial(testers.product_closeness_test, a, b, rng=rng),
            "NumPy Monte Carlo",
            partial(rivals.closeness_pvalue, a, b, rng),
        )
    source, bits = ga.simulate(standard(100), rng), ga.simulate(q, rng)
    calls = {
        "tolerant_mean_test": partial(testers.tolerant_mean_test, source, 0.1, 0.2),
        "tolerant_covariance_test": partial(testers.tolerant_covariance_test, source, 0.1, 0.2),
        "approx_l1": partial(testers.approx_l1, source, block_size=10, alpha=0.01, zeta=4),
        "vectorized_approx_l1": partial(
            testers.vectorized_approx_l1, source, block_size=10, alpha=0.01, zeta=4
        ),
    }
    yield from (Race(f"`{name}`, simulated", "d = 100", call) for name, call in calls.items())
    yield Race(
        "`product_identity_decision`, simulated",
        "d = 5,000",
        partial(testers.product_identity_decision, bits, q, epsilon=0.1, rng=rng),
    )
    yield Race(
        "`product_closeness_decision`, simulated",
        "d = 5,000",
        partial(testers.product_closeness_decision, bits, bits, epsilon=0.1, rng=rng),
    )


def optimisers():
    for d, target in ((500, 3), (10**6, 5), (10**7, None)):
        v = rng.standard_normal(d)
        yield Race(
            "`project_l1`",
            f"d = {d:,}",
            partial(solvers.project_l1, v, d / 20),
            "NumPy sort",
            partial(rivals.project_by_sorting, v, d / 20),
            target,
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
            10 if d == 500 else None,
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
            25,
        )


def studies():
    scenario = study.sparse_shift(s=100, q=50, n=30)
    rows = scenario.truth.sample(30, rng)

    def run(method, replicates, where=scenario):
        return partial(study.run, where, method, replicates=replicates, threads=1, progress=False)

    yield Race(
        "`study.run`, l1 ball",
        "20,000 replicates, d = 500",
        run(study.L1Ball(50), 20_000),
        "vectorised NumPy",
        partial(rivals.l1_ball_study, scenario.truth.mean, 30, 50, 20_000, rng),
        5,
    )
    yield Race(
        "`study.run`, cross-validated LASSO",
        "a replicate, d = 500, n = 30",
        run(study.CrossValidatedLasso(), 5000),
        "`LassoLarsCV`",
        partial(rivals.lasso_lars_cv, rows),
        5000,
        scale=5000,
    )
    yield Race(
        "`study.run`, advised mean",
        "a replicate, d = 500",
        run(study.Advised(), 2000),
        "binned empirical Bayes",
        partial(rivals.shrink_mean, rows),
        scale=2000,
    )
    change = study.sparse_change(d=20, pairs=2, n=100)
    yield Race(
        "`study.run`, empirical covariance",
        "2,000 replicates, d = 20",
        run(study.Empirical(), 2000, change),
        "vectorised SciPy",
        partial(rivals.covariance_study, change.truth.covariance, 100, 2000, rng),
    )


GROUPS = summaries, distributions, learners, estimators, tests, optimisers, studies
