"""Bounds at a budget, forecasts, and workers on a slow sampler."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import gaussadvice as ga
from report import publish

RUNS = 40
CASES = {
    "Mean, d = 500, perfect advice": (ga.MeanLearner, ga.Gaussian(np.zeros(500))),
    "Mean, d = 500, five columns off": (ga.MeanLearner, ga.Gaussian(np.arange(500) % 100 == 7)),
    "Mean, d = 100, useless advice": (ga.MeanLearner, ga.Gaussian(np.sin(np.arange(100) ** 2))),
    "Full, d = 30, variances 20% off": (ga.GaussianLearner, ga.Gaussian(np.zeros(30), 1.2)),
}


def part_way(cls, advice):
    """The median bound at half of a run's rows, and forecasts over the rows that were left."""
    bounds, ratios = [], []
    for run in range(RUNS):
        rows = np.random.default_rng(run).exponential(size=(12_000, advice.dimension)) - 1
        whole, learner = cls(advice, epsilon=0.1), cls(advice, epsilon=0.1)
        whole.tell(rows)
        for part in (0.5, 0.7, 0.9):
            learner.tell(rows[learner.n_samples : int(part * whole.n_samples)])
            bounds += [learner.result().tv_bound] if part == 0.5 else []
            ratios.append(learner.forecast().expected / (whole.n_samples - learner.n_samples))
    medians = np.median(np.reshape(ratios, (-1, 3)), axis=0)
    return [f"{np.median(bounds):.3f}", *(f"{ratio:.2f}" for ratio in medians)]


def on_workers(count):
    """Seconds, and rows drawn, for a sampler that sleeps 5 ms a row."""
    drawn = []

    def draw(n, rng):
        drawn.append(n)
        time.sleep(0.005 * n)
        return rng.exponential(size=(n, 500))

    with ThreadPoolExecutor(count) as pool:
        started = time.perf_counter()
        ga.learn_mean(ga.parallel(draw, pool, seed=0), ga.Gaussian(np.ones(500)), epsilon=0.1)
        return time.perf_counter() - started, sum(drawn)


if __name__ == "__main__":
    header = ["Exponential rows", "Bound at half", *(f"Forecast at {p}%" for p in (50, 70, 90))]
    rows = [[name, *part_way(*case)] for name, case in CASES.items()]
    (slow, few), (quick, many) = on_workers(1), on_workers(16)
    footer = (
        f"With a sampler that sleeps 5 ms a row, 16 threads are {slow / quick:.1f} times as fast "
        f"as one, and draw {many / few - 1:.1%} more rows."
    )
    publish("campaigns", header, rows, footer)
