"""The families behind the lower bounds, with the repairs listed in docs/departures.md.

A family for learning has one advice, and truths that are pairwise more than 2 epsilon apart by
`total_variation`, so that no one answer serves two of them.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gaussadvice._base.laws import squared_radius
from gaussadvice._base.limits import check_square
from gaussadvice._base.options import number, whole_number
from gaussadvice._base.types import Seed
from gaussadvice._model.distances import total_variation
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.product import BinaryProduct
from gaussadvice.study.scenarios import Scenario, covariance_scenario

_SIGNS = (-1.0, 1.0)


def _separated(draw: Callable[[], Scenario | None], epsilon: float, members: int) -> list[Scenario]:
    family: list[Scenario] = []
    for _ in range(50 * whole_number("members", members)):
        new = draw()
        if new and all(
            total_variation(new.truth, old.truth) > 2 * epsilon + 1e-4 for old in family
        ):
            family.append(replace(new, parameters={**new.parameters, "member": len(family)}))
            if len(family) == members:
                return family
    raise ValueError(
        f"found only {len(family)} of {members} valid members 2 epsilon apart; "
        "use a larger d or l1_error, or a smaller epsilon"
    )


def _checked(d: int, epsilon: float, rng: Seed) -> np.random.Generator:
    whole_number("d", d), number("epsilon", epsilon, 1e-3, 0.45)
    return np.random.default_rng(rng)


def hard_means(
    *,
    d: int,
    epsilon: float,
    l1_error: float,
    n: int | None = None,
    members: int = 8,
    rng: Seed = 0,
) -> list[Scenario]:
    """Theorem 1.3: random signs on as many coordinates as `l1_error` allows."""
    generator, radius = _checked(d, epsilon, rng), math.sqrt(squared_radius(2 * epsilon + 2e-4))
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
    """Theorem 1.4: diagonal blocks of size p, each raised in p / 10 random directions."""
    generator, size = _checked(whole_number("d", d, 10), epsilon, rng), 25 * epsilon
    check_square(d)
    # On D coordinates, the l1 error is at most size * sqrt(D p / 10).
    cells = min(10 * (number("l1_error", l1_error, size * math.sqrt(10.01)) / size) ** 2, d * d)
    shapes = [(p, min(d // p, int(cells / p**2))) for p in range(10, d + 1, 10)]
    p, blocks = max(shapes, key=lambda shape: shape[0] ** 2 * shape[1])

    def draw() -> Scenario:
        covariance = np.eye(d)
        for start in range(0, p * blocks, p):
            frame = np.linalg.qr(generator.standard_normal((p, p // 10)))[0]
            covariance[start : start + p, start : start + p] += (
                size / math.sqrt(p * blocks) * frame @ frame.T
            )
        return covariance_scenario(covariance, n, d=d, p=p)

    return _separated(draw, epsilon, members)


def lecture_covariances(
    *, d: int, epsilon: float, n: int | None = None, members: int = 8, rng: Seed = 0
) -> list[Scenario]:
    """The lecture's: every entry is off by 7 epsilon / d, with a random sign."""
    generator = _checked(d, epsilon, rng)
    check_square(d)

    def draw() -> Scenario | None:
        signs = np.triu(generator.choice(_SIGNS, (d, d)))
        covariance = np.eye(d) + 7 * epsilon / d * (signs + np.triu(signs, 1).T)
        return (
            covariance_scenario(covariance, n, d=d)
            if np.linalg.eigvalsh(covariance)[0] > 1e-3
            else None
        )

    return _separated(draw, epsilon, members)


def hard_products(
    *, d: int, epsilon: float, n: int | None = None, members: int = 8, rng: Seed = 0
) -> list[Scenario]:
    """The lecture's: every bit is off one half by 2.5 epsilon / sqrt(d), with a random sign."""
    generator, bias = _checked(d, epsilon, rng), min(2.5 * epsilon / math.sqrt(d), 0.5)

    def draw() -> Scenario:
        truth = BinaryProduct(0.5 + bias * generator.choice(_SIGNS, d))
        return Scenario(truth, BinaryProduct(np.full(d, 0.5)), n, parameters={"d": d})

    return _separated(draw, epsilon, members)


def hard_closeness(*, d: int, epsilon: float, n: int, rng: Seed = 0) -> list[Scenario]:
    """The lecture's two cases for n rows from each of truth and advice: equal, and epsilon apart.

    Half of the bits, at 1 / n, are noise that hides a difference in the others, near 1 / d.
    """
    generator = _checked(whole_number("d", d, 2), epsilon, rng)
    noise, signs = generator.permutation(d) < d // 2, generator.choice(_SIGNS, d)

    def case(gap: float) -> Scenario:
        p, q = (
            BinaryProduct(np.where(noise, 1 / whole_number("n", n), (1 + side * gap * signs) / d))
            for side in _SIGNS
        )
        return Scenario(p, q, n, parameters={"d": d, "far": gap > 0})

    for gap in np.geomspace(min(2.5 * epsilon, 1), 1, 40):
        far = case(float(gap))
        if total_variation(far.truth, far.advice) >= epsilon + 1e-4:
            return [case(0), far]
    raise ValueError(f"this family cannot reach a distance of {epsilon}; use a smaller epsilon")
