"""Failure rates at the boundary, by the exact total variation. Exits 1 if one is too high."""

import sys
from itertools import product

import numpy as np
from scipy import stats

import gaussadvice as ga
from cases import REGIMES, just_outside, product_at_distance, regime
from gaussadvice import bounds, study, testers
from report import publish

DELTA, EPSILONS, DIMENSIONS = 0.05, (0.02, 0.1, 0.25, 0.5), (1, 2, 5, 50, 500)
rng, violations = np.random.default_rng(2), []


def rate(events, delta=DELTA):
    """Records a violation if so many events would be a one-in-ten-thousand fluke."""
    if stats.binom.sf(events.sum() - 1, len(events), delta) < 1e-4:
        violations.append(events.mean())
    return events.mean()


def run(scenarios, method, runs, **options):
    table = study.run(
        scenarios, method, replicates=runs, seed=int(rng.integers(2**32)), progress=False, **options
    )
    assert table.n_failed == 0, table.failures[0]
    return table


def failure_rate(learn, truths, advice, epsilon, runs, delta=DELTA):
    """The worst over the truths."""
    scenarios = [study.Scenario(truth, advice) for truth in truths]
    table = run(scenarios, study.Learner(learn, epsilon=epsilon, delta=delta), runs, tv=True)
    return max(rate(errors > epsilon, delta) for errors in table["tv"].reshape(-1, runs))


def gaussian_learners():
    shifts = ["dense", "one coordinate"]
    for learn, d in product((ga.learn_mean, ga.learn_gaussian), DIMENSIONS):
        is_mean = learn is ga.learn_mean
        kinds = shifts if is_mean else [*shifts, "variance up", "variance down", "all variances up"]
        runs = 10_000 if is_mean else {50: 1000, 500: 40}.get(d, 4000)
        advice = ga.Gaussian(np.zeros(d))
        rates = [
            failure_rate(learn, [just_outside(k, d, e) for k in kinds], advice, e, runs)
            for e in EPSILONS
        ]
        yield [f"`{learn.__name__}`, d = {d}", f"{runs:,}", *(f"{r:.3f}" for r in rates)]


def without_advice(source, _, **options):
    return ga.learn_gaussian(source, None, **options)


def empirical_gaussians():
    for d in (1, 2, 5, 20, 100):
        truth, runs = ga.Gaussian(np.zeros(d)), 10_000 if d < 100 else 1000
        row = [
            max(
                failure_rate(without_advice, [truth], truth, e, runs, delta)
                for e in (0.02, 0.1, 0.5, 0.9, 0.99)
            )
            for delta in (0.5, 0.05, 0.005)
        ]
        yield [d, f"{runs:,}", *(f"{r:.4f}" for r in row)]


def binary():
    decisions = [
        study.Tester(t, epsilon=0.1)
        for t in (testers.product_identity_decision, testers.product_closeness_decision)
    ]
    for kind in REGIMES:
        learning, size, miss = [], np.zeros(2), np.zeros(2)
        for d in (6, 100, 2000):
            q = regime(kind, d)
            truths = [product_at_distance(q, 0.1002, rng, wrong) for wrong in (1, d)]
            learning.append(failure_rate(ga.learn_product, truths, q, 0.1, 200))
            routes = run([study.Scenario(p, q) for p in (q, *truths)], decisions, 200)[
                "route"
            ].reshape(3, 2, -1)
            size = np.maximum(size, [rate(r != "accept") for r in routes[0]])
            miss = np.maximum(
                miss, [max(rate(r != "reject") for r in routes[1:, k]) for k in range(2)]
            )
        yield [
            kind,
            f"{max(learning):.3f}",
            *(f"{a:.3f} / {b:.3f}" for a, b in zip(size, miss, strict=True)),
        ]


def orders():
    for d in (100, 1000, 10_000, 100_000):
        q, row = regime("mixed", d), [f"{d:,}"]
        tests = (
            (testers.product_identity_decision, bounds.product_identity),
            (testers.product_closeness_decision, bounds.product_closeness),
        )
        for tester, order in tests:
            scenarios = [study.Scenario(p, q) for p in (q, product_at_distance(q, 0.1002, rng))]
            table = run(scenarios, study.Tester(tester, epsilon=0.1), 20)
            rate(table["route"] != np.repeat(["accept", "reject"], 20))
            drawn = table["n_samples"].mean()
            row += [f"{drawn:,.0f}", f"{drawn / order(d, 0.1).value:.0f}"]
        yield row


if __name__ == "__main__":
    publish(
        "failures", ["Learner", "Runs", *(f"ε = {e}" for e in EPSILONS)], list(gaussian_learners())
    )
    publish(
        "empirical failures",
        ["d", "Runs", "δ = 0.5", "δ = 0.05", "δ = 0.005"],
        list(empirical_gaussians()),
    )
    publish(
        "binary failures",
        [
            "Bits",
            "`learn_product`",
            "Identity: false reject / accept",
            "Closeness: false reject / accept",
        ],
        list(binary()),
    )
    publish(
        "orders",
        ["d", "Identity: rows", "Over the order", "Closeness: rows of both", "Over the order"],
        list(orders()),
    )
    sys.exit(f"rates above delta: {violations}" if violations else 0)
