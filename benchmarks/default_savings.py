"""How many times fewer rows the learners draw with default options, from real rows."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

import gaussadvice as ga
import samplers
from cases import chi_square_count, covariance_errors, mean_errors, rank_two
from report import publish

# (learner, d, runs)
COLUMNS = [(ga.learn_mean, 500, 100), (ga.learn_mean, 10_000, 12), (ga.learn_gaussian, 100, 12)]


def problem(name, learn, d):
    """(advice, truth), or None if the error is not one of this learner's."""
    rng, unit = np.random.default_rng(d), ga.Gaussian(np.zeros(d))
    if name in ("perfect", "none"):
        return (unit if name == "perfect" else None), unit
    if name == "useless":
        truth = ga.Gaussian(rng.normal(size=d))
        if learn is ga.learn_gaussian:
            truth = ga.Gaussian(truth.mean, np.cov(rng.normal(size=(d, 2 * d))))
        return unit, truth
    if learn is ga.learn_gaussian:
        return (
            covariance_errors(d, rng)
            | {"two directions": (unit, ga.Gaussian(unit.mean, rank_two(d, rng)))}
        ).get(name)
    sparse = {
        f"{part:.0%} of columns, by normal amounts": (
            unit,
            ga.Gaussian(rng.normal(size=d) * (rng.permutation(d) < part * d)),
        )
        for part in (0.01, 0.05)
    }
    return (mean_errors(d, rng) | sparse).get(name)


def savings(job):
    name, source, learn, d, runs = job
    if (found := problem(name, learn, d)) is None:
        return ""
    advice, truth = found
    if name in ("none", "useless") and d == 10_000:
        runs = 1  # Its count hardly varies, and takes long.
    root, counts = None if learn is ga.learn_mean else np.linalg.cholesky(truth.covariance).T, []
    with threadpool_limits(1), ga.thread_limit(1):
        for run in range(runs):
            noise = SOURCES[source](np.random.default_rng(run), d)

            def draw(n, noise=noise):
                return truth.mean + (noise(n) if root is None else noise(n) @ root)

            result = learn(draw, advice, epsilon=0.1)
            assert result.certified
            counts.append(result.n_samples)
    parameters = d if learn is ga.learn_mean else d * (d + 3) / 2
    return f"{chi_square_count(parameters, 0.1) / np.mean(counts):.3g}"


SOURCES = {
    "Gaussian": samplers.independent(samplers.gaussian),
    "uniform": samplers.independent(samplers.uniform),
    "exponential": samplers.independent(samplers.exponential),
}
ERRORS = [
    *mean_errors(16, np.random.default_rng(0)),
    "1% of columns, by normal amounts",
    "5% of columns, by normal amounts",
    *covariance_errors(16, np.random.default_rng(0)),
    "two directions",
]
ROWS = [
    *(("perfect", source) for source in SOURCES),
    *((name, "Gaussian") for name in (*ERRORS, "useless", "none")),
]


def bits(job):
    d, p, gain, runs = job
    rng, advice = np.random.default_rng(0), ga.BinaryProduct(np.full(d, p))
    truth = ga.BinaryProduct(advice.p * (gain or 1))
    draw = lambda n: truth.sample(n, rng)  # noqa: E731
    counts = [ga.learn_product(draw, gain and advice, epsilon=0.1).n_samples for _ in range(runs)]
    return f"{chi_square_count(d, 0.1) / np.mean(counts):.3g}"


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        cells = [[pool.submit(savings, (*row, *column)) for column in COLUMNS] for row in ROWS]
        table = [
            [*row, *(cell.result() for cell in own)] for row, own in zip(ROWS, cells, strict=True)
        ]
        publish(
            "default savings",
            ["Advice, or its error", "Rows", "Mean, d = 500", "Mean, d = 10,000", "Full, d = 100"],
            table,
        )
        columns = [(20, 0.5), (500, 0.05), (10_000, 0.3)]
        names = {1: "perfect", 1.1: "all rates 10% higher", None: "none"}
        table = [
            [
                name,
                *pool.map(
                    bits, [(d, p, gain, 40 if d < 1000 else 10 if gain else 1) for d, p in columns]
                ),
            ]
            for gain, name in names.items()
        ]
        publish(
            "default bits",
            ["Advice for `learn_product`", *(f"d = {d:,}, p = {p}" for d, p in columns)],
            table,
        )
