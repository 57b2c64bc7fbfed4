"""The families behind the lower bounds, with the repairs listed in docs/departures.md.

A family for learning has one advice, and truths that are pairwise more than 2 epsilon apart by
`total_variation`, so that no one answer serves two of them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gaussadvice._base.laws import squared_radius
from gaussadvice._base.limits import check_size, check_square
from gaussadvice._base.options import number, whole_number
from gaussadvice._base.types import Seed
from gaussadvice._model.distances import total_variation
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.product import BinaryProduct
from gaussadvice.study.scenarios import Scenario, covariance_scenario

_SIGNS = (-1.0, 1.0)
_LEAST_EPSILON, _MOST_EPSILON = 1e-3, 0.45
_MARGIN = 1e-4
"""What `total_variation` may be off by."""
_TRIES_PER_MEMBER = 50

# The sizes of the families' changes, in units of epsilon. They were tuned to make members a little
# more than 2 epsilon apart. No guarantee rests on them, as each distance is checked.
_BLOCKS_CHANGE = 25
_ENTRIES_CHANGE = 7
_BITS_CHANGE = 2.5

_COLUMNS_PER_DIRECTION = 10
"""Theorem 1.4 raises a block of size p in p / 10 directions."""
_LEAST_EIGENVALUE = 1e-3
_GAPS_TRIED = 40


def hard_means(
    *,
    d: int,
    epsilon: float,
    l1_error: float,
    n: int | None = None,
    members: int = 8,
    rng: Seed = 0,
) -> list[Scenario]:
    """Make the means behind the paper's Theorem 1.3.

    Each has random signs on as many coordinates as `l1_error` allows.

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The members are more than twice this apart in total variation.
    l1_error : float
        The most that the advice's mean may be off, in the l1 norm.
    n : int, optional
        The rows for fixed-n methods.
    members : int
        The number of truths.
    rng : int or numpy.random.Generator
        Chooses them.

    Returns
    -------
    list of Scenario
        They share one advice.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> from gaussadvice import study
    >>> first, second = study.hard_means(d=40, epsilon=0.1, l1_error=2, members=2)
    >>> ga.total_variation(first.truth, second.truth) > 0.2
    True
    """
    generator = _checked(d, epsilon, rng)
    radius = math.sqrt(squared_radius(2 * (epsilon + _MARGIN)))
    k = int(min(d, (number("l1_error", l1_error, radius) / radius) ** 2))

    def draw() -> Scenario:
        mean = np.pad(generator.choice(_SIGNS, k) * radius / math.sqrt(k), (0, d - k))
        return Scenario(Gaussian(mean), Gaussian(np.zeros(d)), n, parameters={"d": d, "k": k})

    return _separated(draw, epsilon, members)


def hard_covariances(
    *,
    d: int,
    epsilon: float,
    l1_error: float,
    n: int | None = None,
    members: int = 8,
    rng: Seed = 0,
) -> list[Scenario]:
    """Make the covariances behind the paper's Theorem 1.4.

    Each has diagonal blocks of size p, which are raised in p / 10 random directions.

    Parameters
    ----------
    d : int
        The dimension, at least 10.
    epsilon : float
        The members are more than twice this apart in total variation.
    l1_error : float
        The most that the advice's covariance may be off, in the l1 norm.
    n : int, optional
        The rows for fixed-n methods.
    members : int
        The number of truths.
    rng : int or numpy.random.Generator
        Chooses them.

    Returns
    -------
    list of Scenario
        They share one advice.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> from gaussadvice import study
    >>> first, second = study.hard_covariances(d=40, epsilon=0.1, l1_error=12, members=2)
    >>> ga.total_variation(first.truth, second.truth) > 0.2
    True
    """
    generator = _checked(whole_number("d", d, _COLUMNS_PER_DIRECTION), epsilon, rng)
    check_square(d)
    size = _BLOCKS_CHANGE * epsilon
    # On D coordinates, the l1 error is at most size * sqrt(D p / 10). One block needs D = p = 10.
    number("l1_error", l1_error, size * math.sqrt(_COLUMNS_PER_DIRECTION + _MARGIN))
    cells = min(_COLUMNS_PER_DIRECTION * (l1_error / size) ** 2, d * d)
    sizes = range(_COLUMNS_PER_DIRECTION, d + 1, _COLUMNS_PER_DIRECTION)
    shapes = [(p, min(d // p, int(cells / p**2))) for p in sizes]
    p, blocks = max(shapes, key=lambda shape: shape[0] ** 2 * shape[1])
    rise = size / math.sqrt(p * blocks)

    def draw() -> Scenario:
        covariance = np.eye(d)
        for start in range(0, p * blocks, p):
            frame = np.linalg.qr(generator.standard_normal((p, p // _COLUMNS_PER_DIRECTION))).Q
            covariance[start : start + p, start : start + p] += rise * frame @ frame.T
        return covariance_scenario(covariance, n, d=d, p=p)

    return _separated(draw, epsilon, members)


def lecture_covariances(
    *, d: int, epsilon: float, n: int | None = None, members: int = 8, rng: Seed = 0
) -> list[Scenario]:
    """Make the covariances behind the lecture's lower bound.

    Every entry is off the identity's by 7 epsilon / d, with a random sign.

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The members are more than twice this apart in total variation.
    n : int, optional
        The rows for fixed-n methods.
    members : int
        The number of truths.
    rng : int or numpy.random.Generator
        Chooses them.

    Returns
    -------
    list of Scenario
        They share one advice.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> from gaussadvice import study
    >>> first, second = study.lecture_covariances(d=40, epsilon=0.1, members=2)
    >>> ga.total_variation(first.truth, second.truth) > 0.2
    True
    """
    generator = _checked(d, epsilon, rng)
    check_square(d)

    def draw() -> Scenario | None:
        signs = np.triu(generator.choice(_SIGNS, (d, d)))
        covariance = np.eye(d) + _ENTRIES_CHANGE * epsilon / d * (signs + np.triu(signs, 1).T)
        if np.linalg.eigvalsh(covariance)[0] <= _LEAST_EIGENVALUE:
            return None
        return covariance_scenario(covariance, n, d=d)

    return _separated(draw, epsilon, members)


def hard_products(
    *, d: int, epsilon: float, n: int | None = None, members: int = 8, rng: Seed = 0
) -> list[Scenario]:
    """Make the binary products behind the lecture's lower bound.

    Every bit is off one half by 2.5 epsilon / sqrt(d), with a random sign.

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The members are more than twice this apart in total variation.
    n : int, optional
        The rows for fixed-n methods.
    members : int
        The number of truths.
    rng : int or numpy.random.Generator
        Chooses them.

    Returns
    -------
    list of Scenario
        They share one advice.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> from gaussadvice import study
    >>> first, second = study.hard_products(d=40, epsilon=0.1, members=2)
    >>> ga.total_variation(first.truth, second.truth) > 0.2
    True
    """
    generator = _checked(d, epsilon, rng)
    bias = min(_BITS_CHANGE * epsilon / math.sqrt(d), 0.5)

    def draw() -> Scenario:
        truth = BinaryProduct(0.5 + bias * generator.choice(_SIGNS, d))
        return Scenario(truth, BinaryProduct(np.full(d, 0.5)), n, parameters={"d": d})

    return _separated(draw, epsilon, members)


def hard_closeness(*, d: int, epsilon: float, n: int, rng: Seed = 0) -> list[Scenario]:
    """Make the lecture's two cases for a test of closeness: equal products, and far ones.

    Half of the bits have the chance 1 / n. They are noise that hides a difference in the others,
    whose chances are near 1 / d.

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        In the far case, truth and advice are at least this far apart in total variation.
    n : int
        The rows that a tester gets from each of truth and advice.
    rng : int or numpy.random.Generator
        Chooses the bits and the signs of their differences.

    Returns
    -------
    list of Scenario
        The equal case, then the far one.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> from gaussadvice import study
    >>> equal, far = study.hard_closeness(d=200, epsilon=0.1, n=100)
    >>> ga.total_variation(far.truth, far.advice) >= 0.1
    True
    """
    generator = _checked(whole_number("d", d, 2), epsilon, rng)
    n = whole_number("n", n)
    is_noise = generator.permutation(d) < d // 2
    signs = generator.choice(_SIGNS, d)

    def product(gap: float) -> BinaryProduct:
        return BinaryProduct(np.where(is_noise, 1 / n, (1 + gap * signs) / d))

    def case(gap: float) -> Scenario:
        return Scenario(product(-gap), product(gap), n, parameters={"d": d, "far": gap > 0})

    for gap in np.geomspace(min(_BITS_CHANGE * epsilon, 1), 1, _GAPS_TRIED):
        far = case(float(gap))
        if total_variation(far.truth, far.advice) >= epsilon + _MARGIN:
            return [case(0), far]
    raise ValueError(f"this family cannot reach a distance of {epsilon}; use a smaller epsilon")


def _separated(draw: Callable[[], Scenario | None], epsilon: float, members: int) -> list[Scenario]:
    """Draws scenarios, and keeps each one that is far enough from those kept before."""
    family: list[Scenario] = []
    for _ in range(_TRIES_PER_MEMBER * whole_number("members", members)):
        new = draw()
        if new is None:
            continue
        if all(total_variation(new.truth, old.truth) > 2 * epsilon + _MARGIN for old in family):
            family.append(replace(new, parameters={**new.parameters, "member": len(family)}))
        if len(family) == members:
            return family
    raise ValueError(
        f"found only {len(family)} of {members} valid members 2 epsilon apart; "
        "use a larger d or l1_error, or a smaller epsilon"
    )


def _checked(d: int, epsilon: float, rng: Seed) -> np.random.Generator:
    check_size(f"a scenario of {whole_number('d', d):,} coordinates", d)
    number("epsilon", epsilon, _LEAST_EPSILON, _MOST_EPSILON)
    return np.random.default_rng(rng)
