"""Studies as an expert would write them in NumPy: statistics drawn directly, in blocks.

Each returns the columns that `study.run` does, for an identity advice where it matters.
"""

import numpy as np
from scipy import special

from rivals import project_by_sorting

BLOCK = 100
"""Replicates at a time, so that arrays stay in cache."""


def in_blocks(block, replicates):
    return np.concatenate(
        [block(min(BLOCK, replicates)) for _ in range(0, replicates, BLOCK)], axis=1
    )


def mean_study(estimate, shift, n, replicates, rng, root=None):
    """`estimate` takes a block of whitened sample means. `root` is the covariance's."""

    def block(size):
        means = rng.standard_normal((size, len(shift)))
        means *= n**-0.5
        means += shift
        misses = estimate(means) - shift
        energy = np.einsum("ij,ij->i", misses, misses)
        if root is not None:
            misses = misses @ root
        squares = energy if root is None else np.einsum("ij,ij->i", misses, misses)
        return np.sqrt(squares), energy / 2, special.erf(np.sqrt(energy / 8))

    return in_blocks(block, replicates)


def l1_ball(radius):
    return lambda means: project_by_sorting(means, radius)


def cross_validated_lasso(n, folds, rng):
    """At the exactly best threshold, for folds of equal size."""

    def estimate(means):
        size, d = means.shape
        noise = rng.standard_normal((size, folds, d)) * (folds / n) ** 0.5
        noise -= noise.mean(axis=1, keepdims=True)
        trained = (means[:, None] - noise / (folds - 1)).reshape(size, -1)
        held = (means[:, None] + noise).reshape(size, -1) * np.sign(trained)
        order = np.argsort(-np.abs(trained), axis=1)
        sizes = np.take_along_axis(np.abs(trained), order, 1)
        held = np.take_along_axis(held, order, 1)
        constants, slopes = (sizes * (sizes - 2 * held)).cumsum(1), (sizes - held).cumsum(1)
        active = np.arange(1, folds * d + 1)
        t = (slopes / active).clip(np.pad(sizes[:, 1:], ((0, 0), (0, 1))), sizes)
        best = (constants + t * (active * t - 2 * slopes)).argmin(axis=1)
        threshold = t[np.arange(size), best, None]
        return means - means.clip(-threshold, threshold)

    return estimate


def binned_empirical_bayes(n, bins=64, steps=50):
    """A prior on a grid, by EM. Unlike `Advised`, it looks for no trend and selects no model."""

    def estimate(means):
        z = means * n**0.5
        atoms = np.linspace(z.min(), z.max(), bins)
        places = (z - atoms[0]) / (atoms[1] - atoms[0])
        cells = places.round().astype(np.intp) + bins * np.arange(len(z))[:, None]
        counts = np.bincount(cells.ravel(), minlength=bins * len(z)).reshape(-1, bins)
        likelihood = np.exp(-np.square(atoms[:, None] - atoms).clip(max=200) / 2)
        priors = np.ones(counts.shape)
        for _ in range(steps):
            priors *= counts / (priors @ likelihood) @ likelihood
            priors += 1e-100
        return ((priors * atoms) @ likelihood / (priors @ likelihood)).take(cells) / n**0.5

    return estimate


def covariance_study(covariance, n, replicates, rng, tv=False):
    d, root = len(covariance), np.linalg.cholesky(covariance)
    below, diagonal = np.tril_indices(d, -1), np.arange(d)

    def block(size):
        # Bartlett's factor is the sample's Cholesky factor, where the truth is standard.
        factors = np.zeros((size, d, d))
        factors[:, *below] = rng.standard_normal((size, len(below[0])))
        factors[:, diagonal, diagonal] = np.sqrt(rng.chisquare(n - 1 - diagonal, (size, d)))
        factors /= np.sqrt(n - 1)
        means = rng.standard_normal((size, d)) / np.sqrt(n)
        coloured = root @ factors
        gaps = coloured @ coloured.swapaxes(1, 2) - covariance
        l2 = np.sqrt(np.einsum("rij,rij->r", gaps, gaps) + np.square(means @ root.T).sum(1))
        if tv:
            variances, axes = np.linalg.eigh(factors @ factors.swapaxes(1, 2))
            shifts = np.einsum("ri,rij->rj", means, axes)
            kl = ((1 + shifts**2) / variances - 1 + np.log(variances)).sum(1) / 2
            return l2, kl, gaussian_total_variations(variances, shifts)
        inverses = np.linalg.inv(factors)
        shifts = np.einsum("rij,rj->ri", inverses, means)
        traces = np.einsum("rij,rij->r", inverses, inverses) + np.square(shifts).sum(1)
        return l2, (traces - d) / 2 + np.log(factors[:, diagonal, diagonal]).sum(1)

    return in_blocks(block, replicates)


def gaussian_total_variations(variances, shifts):
    """From N(0, I), by the midpoint rule on the Fourier formula. The grid suits d = 20, n = 100."""
    step = 0.15
    t = step * (np.arange(64) + 0.5)
    skews, pulls = 2 * (variances - 1) / (variances + 1), shifts**2 / (1 + variances)
    u = skews[:, None] * t[:, None]
    growth = 1 + u * u
    damped, spread = pulls[:, None] / growth, 0.25 + t * t
    overlap = np.log(2 * np.sqrt(variances) / (1 + variances)).sum(1, keepdims=True) / 2
    modulus = overlap - spread * damped.sum(2) - np.log(growth.prod(2)) / 4
    drift = np.log(variances).sum(1, keepdims=True) / 2
    phase = t * drift + spread * np.einsum("rtj,rtj->rt", damped, u) - np.arctan(u).sum(2) / 2
    return 1 - (np.exp(modulus) * np.cos(phase)) @ (step / spread) / np.pi


def binary_study(p, n, replicates, rng, total_variations=None):
    entropy = p @ np.log(p) + (1 - p) @ np.log1p(-p)

    def block(size):
        q = rng.binomial(n, p, (size, len(p))) / n
        errors = np.linalg.norm(q - p, axis=1), entropy - np.log(q) @ p - np.log1p(-q) @ (1 - p)
        return (*errors, total_variations(p, q)) if total_variations else errors

    return in_blocks(block, replicates)


def by_halves(p, q):
    """Exact, by meeting in the middle."""

    def outcomes(chances):
        masses = np.ones((len(chances), 1))
        for column in chances.T:
            masses = np.hstack([masses * (1 - column[:, None]), masses * column[:, None]])
        return masses

    half = len(p) // 2
    (left_p,), (right_p,) = outcomes(p[None, :half]), outcomes(p[None, half:])
    distances = []
    for left_q, right_q in zip(outcomes(q[:, :half]), outcomes(q[:, half:]), strict=True):
        needed, ratios = left_q / left_p, right_p / right_q
        lefts, rights = needed.argsort(), ratios.argsort()
        cuts = ratios[rights].searchsorted(needed[lefts])
        below_p, below_q = (
            np.r_[0, masses[rights].cumsum()][cuts] for masses in (right_p, right_q)
        )
        distances.append(left_q[lefts] @ below_q - left_p[lefts] @ below_p)
    return np.array(distances)


def by_fourier(p, q, tolerance=1e-4):
    """To the same guaranteed error as ours. A grid of phases is an outer product of two lines."""
    step, width = np.pi / np.log(2e4 / tolerance), 200
    fine = step * (np.arange(width) + 0.5)
    coarse = step * width * np.arange(1 + int(0.65 / tolerance / step / width))
    weights = step / np.pi / (0.25 + (coarse[:, None] + fine) ** 2)
    distances = []
    for row in q:
        ratios = np.stack([np.log1p(-p) - np.log1p(-row), np.log(p / row)], axis=1)
        overlaps = np.sqrt(np.stack([(1 - p) * (1 - row), p * row], axis=1))
        lefts = overlaps[:, None] * np.exp(1j * coarse[:, None] * ratios[:, None])
        rights = np.exp(1j * ratios[:, :, None] * fine)
        affinities = np.ones(weights.shape, complex)
        for left, right in zip(lefts, rights, strict=True):
            affinities *= left @ right
        distances.append(1 - np.vdot(affinities.real, weights))
    return np.array(distances)
