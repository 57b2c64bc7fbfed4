"""`python -m gaussadvice`: learn from a sampler with good, partly wrong and useless advice."""

from collections.abc import Callable
from functools import partial

import numpy as np

import gaussadvice as ga
from gaussadvice.results import Learned

EPSILON = 0.1
HELD_OUT_ROWS = 2000


def compare(
    learn: Callable[..., Learned[ga.Gaussian]], truth: ga.Gaussian, advice: dict[str, ga.Gaussian]
) -> None:
    rng = np.random.default_rng(0)
    sampler = partial(truth.sample, rng=rng)
    held_out = truth.sample(HELD_OUT_ROWS, rng)
    print(f"{learn.__name__}: d = {truth.dimension}, epsilon = {EPSILON}, delta = 0.05")
    print("  advice          samples    saved  true TV  held-out log likelihood  route")
    for name, guess in {"none": None, **advice}.items():
        result = learn(sampler, guess, epsilon=EPSILON)
        distance = ga.total_variation(result.distribution, truth)
        likelihood = result.distribution.logpdf(held_out).mean()
        saved = result.n_without_advice - result.n_samples
        counts = f"{result.n_samples:9,}{saved:9,}"
        print(f"  {name:14}{counts}{distance:9.3f}{likelihood:25.3f}  {result.route}")


def compare_means(rng: np.random.Generator, d: int = 2000) -> None:
    """The partly wrong advice is off in one column of a hundred."""
    mean = rng.normal(0, 3, d)
    advice = {
        "good": ga.Gaussian(mean),
        "partly wrong": ga.Gaussian(mean + (np.arange(d) < d // 100)),
        "useless": ga.Gaussian(mean + rng.normal(size=d)),
    }
    compare(ga.learn_mean, ga.Gaussian(mean), advice)


def compare_gaussians(rng: np.random.Generator, d: int = 100) -> None:
    """The partly wrong advice misses the variance along one direction."""
    mean = rng.normal(0, 3, d)
    earlier = np.cov(rng.normal(size=(d, 3 * d)))
    direction = np.linalg.cholesky(earlier) @ rng.normal(size=d)
    truth = ga.Gaussian(mean, earlier + np.outer(direction, direction) / d)
    advice = {
        "good": truth,
        "partly wrong": ga.Gaussian(mean, earlier),
        "useless": ga.Gaussian(rng.permutation(mean), np.cov(rng.normal(size=(d, 2 * d)))),
    }
    compare(ga.learn_gaussian, truth, advice)


def main() -> None:
    rng = np.random.default_rng(1)
    compare_means(rng)
    print()
    compare_gaussians(rng)


if __name__ == "__main__":
    main()
