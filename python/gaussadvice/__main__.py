"""`python -m gaussadvice`: learn from a sampler with good, partly wrong and useless advice."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import gaussadvice as ga


def compare(
    learn: Callable[..., Any], truth: ga.Gaussian, advice: dict[str, ga.Gaussian], epsilon: float
) -> None:
    rng = np.random.default_rng(0)
    sampler, held_out = partial(truth.sample, rng=rng), truth.sample(2000, rng)
    print(f"{learn.__name__}: d = {truth.dimension}, epsilon = {epsilon}, delta = 0.05")
    print("  advice          samples    saved  true TV  held-out log likelihood  route")
    for name, guess in {"none": None, **advice}.items():
        result = learn(sampler, guess, epsilon=epsilon)
        distance = ga.total_variation(result.distribution, truth)
        likelihood = result.distribution.logpdf(held_out).mean()
        saved = result.n_without_advice - result.n_samples
        counts = f"{result.n_samples:9,}{saved:9,}"
        print(f"  {name:14}{counts}{distance:9.3f}{likelihood:25.3f}  {result.route}")


def main() -> None:
    rng = np.random.default_rng(1)
    mean = rng.normal(0, 3, 2000)
    errors: dict[str, Any] = {
        "good": 0,
        "partly wrong": np.arange(2000) < 20,
        "useless": rng.normal(size=2000),
    }
    compare(
        ga.learn_mean,
        ga.Gaussian(mean),
        {name: ga.Gaussian(mean + e) for name, e in errors.items()},
        0.1,
    )

    mean, root = mean[:100], np.linalg.cholesky(np.cov(rng.normal(size=(100, 300))))
    change = np.eye(100) + np.outer(*[rng.normal(size=100)] * 2) / 100
    truth = ga.Gaussian(mean, root @ change @ root.T)
    unrelated = np.cov(rng.normal(size=(100, 200)))
    advice = {
        "good": truth,
        "partly wrong": ga.Gaussian(mean, root @ root.T),
        "useless": ga.Gaussian(rng.permutation(mean), unrelated),
    }
    print()
    compare(ga.learn_gaussian, truth, advice, 0.1)


if __name__ == "__main__":
    main()
