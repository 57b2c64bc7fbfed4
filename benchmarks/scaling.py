"""Overhead beside a sampler, two workers beside one, import time and peak memory."""

import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

import gaussadvice as ga
from cases import sparse_shift
from gaussadvice import study
from memory import peak_megabytes
from report import publish
from timing import once


def overhead(d, wrong):
    """Our time over the sampler's, in the median run."""
    rng, spent = np.random.default_rng(0), []
    advice = ga.Gaussian(sparse_shift(d, wrong, rng))

    def sampler(n):
        started = time.perf_counter()
        rows = rng.standard_normal((n, d))
        spent[-1] += time.perf_counter() - started
        return rows

    ratios = []
    for _ in range(31 if d < 1000 else 3):
        spent.append(0)
        ratios.append(once(lambda: ga.learn_mean(sampler, advice, epsilon=0.1)) / spent[-1] - 1)
    return statistics.median(ratios)


def speed_up(call, one, two):
    return statistics.median(
        once(partial(call, **one)) / once(partial(call, **two)) for _ in range(3)
    )


def moments(rows, threads):
    with ga.thread_limit(threads):
        for _ in range(100):
            ga.Moments.from_rows(rows)


def workers():
    run, threads = partial(study.run, progress=False), ({"threads": 1}, {"threads": 2})
    ball = partial(
        run, study.sparse_shift(s=100, q=50, n=30), study.L1Ball(50), replicates=3 * 10**6
    )
    learner = partial(run, study.sparse_shift(s=5, q=5), study.Learner(ga.learn_mean, epsilon=0.1))
    yield "l1-ball study, threads", speed_up(ball, *threads)
    spawn = get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as one, ProcessPoolExecutor(2, spawn) as two:
        yield (
            "`learn_mean` study of 20,000, process pools",
            speed_up(partial(learner, replicates=20_000), {"executor": one}, {"executor": two}),
        )


def main():
    rows = [
        [
            f"`learn_mean`'s own time over a NumPy sampler's, d = {d:,}, {wrong:.0%} wrong",
            f"{overhead(d, wrong):.0%}",
        ]
        for d in (500, 10_000)
        for wrong in (0, 0.01)
    ]
    rows += [[f"Two workers over one: {name}", f"{ratio:.2f}"] for name, ratio in workers()]
    table = np.random.default_rng(0).standard_normal((20_000, 200))
    ratio = speed_up(partial(moments, table), {"threads": 1}, {"threads": 2})
    rows.append(["Two threads over one: `Moments.from_rows`, 20,000 × 200", f"{ratio:.2f}"])
    timer = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"
    ours, numpy = (
        statistics.median(
            float(subprocess.check_output([sys.executable, "-c", timer.format(name)]))
            for _ in range(15)
        )
        for name in ("gaussadvice", "numpy")
    )
    rows.append(["`import gaussadvice` over `import numpy`", f"{ours / numpy:.2f}"])
    prelude = "import numpy as np, gaussadvice as ga\n"
    wide = "mean = np.zeros(10**6); advice = ga.Gaussian(mean); mean[::100] = 1\n"
    wide += "ga.learn_mean({}, advice, epsilon={})"
    sources = {
        "simulated": ("ga.simulate(ga.Gaussian(mean), 0)", 0.1),
        "rows, ε = 0.9": ("ga.Gaussian(mean).sample", 0.9),
    }
    for name, arguments in sources.items():
        rows.append(
            [
                f"Peak memory of `learn_mean`, d = 1,000,000, {name}",
                f"{peak_megabytes(prelude + wide.format(*arguments)):.0f} MB",
            ]
        )
    full = "root = np.tri(1000) / 30; advice = ga.Gaussian(np.zeros(1000), root @ root.T)\n"
    full += "truth = ga.Gaussian(advice.mean, 1.1 * advice.covariance)\n"
    full += "assert ga.learn_gaussian(truth.sample, advice, epsilon=0.3).certified"
    rows.append(
        [
            "Peak memory of `learn_gaussian`, d = 1,000, rows, ε = 0.3",
            f"{peak_megabytes(prelude + full):.0f} MB",
        ]
    )
    many = "s = ga.study; scenario = s.sparse_shift(s=100, q=50, n=30)\n"
    many += "s.run(scenario, s.L1Ball(50), replicates=10**7, progress=False).summary()"
    rows.append(
        [
            "Peak memory of ten million replicates, beyond 250 MB of columns",
            f"{peak_megabytes(prelude + many) - 250:.0f} MB",
        ]
    )
    publish("scaling", ["Figure", "Measured"], rows)


if __name__ == "__main__":
    main()
