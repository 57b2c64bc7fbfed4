"""Test statistics, p-values and decisions."""

from functools import partial

import gaussadvice as ga
import rivals
from gaussadvice import testers
from races.data import normals, rng, standard
from timing import Race


def races():
    for n, d in ((200, 20), (20_000, 200)):
        rows, size = normals(n, d), f"{n:,} × {d}"
        yield Race(
            "`covariance_statistic`",
            size,
            partial(testers.covariance_statistic, rows),
            "NumPy Gram matrix",
            partial(rivals.covariance_statistic, rows),
        )
    rows, scheme = normals(1000, 100), testers.Partition.random(100, 10, rng)
    blocks = list(scheme)
    yield Race(
        "`block_covariance_statistics`",
        "1,000 × 100, k = 10",
        partial(testers.block_covariance_statistics, rows, scheme),
        "NumPy loop",
        lambda: [rivals.covariance_statistic(rows[:, b]) for b in blocks],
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
