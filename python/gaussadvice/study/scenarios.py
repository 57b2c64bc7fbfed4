"""What a study draws from, and what its methods are told."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from gaussadvice._base.limits import check_square
from gaussadvice._base.options import number, whole_number
from gaussadvice._base.types import Seed
from gaussadvice._model.distances import comparable
from gaussadvice._model.gaussian import Gaussian


@dataclass(frozen=True)
class Scenario:
    """A truth and advice: two `Gaussian`s or two `BinaryProduct`s."""

    truth: Any
    advice: Any
    n: int | None = None
    """The rows that fixed-n methods get. Learners draw what they need."""
    _: KW_ONLY
    known_covariance: bool | None = None
    """Whether `Empirical` and `Advised` fit only the mean. By default, if the covariances agree."""
    name: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Numbers or text that become columns of the summary."""

    def __post_init__(self) -> None:
        truth, advice = comparable(self.truth, self.advice)
        known = self.known_covariance
        if known is None:
            known = isinstance(truth, Gaussian) and truth._shares_covariance(advice)
        n = None if self.n is None else whole_number("n", self.n)
        plain = {
            k: v.item() if isinstance(v, np.generic) else v for k, v in self.parameters.items()
        }
        vars(self).update(truth=truth, advice=advice, n=n, known_covariance=known, parameters=plain)


def grid(build: Callable[..., Scenario], **settings: Any) -> list[Scenario]:
    """`build` at every combination of the settings that are lists, tuples, ranges or arrays."""
    axes = [
        v if isinstance(v, list | tuple | range | np.ndarray) else [v] for v in settings.values()
    ]
    return [build(**dict(zip(settings, point, strict=True))) for point in itertools.product(*axes)]


def sparse_shift(
    *, s: int, q: float, n: int | None = None, d: int = 500, rng: Seed = 0
) -> Scenario:
    """The paper's experiment: the advice is off by q / s, with random signs, in s coordinates."""
    mean = np.zeros(whole_number("d", d))
    number("s", whole_number("s", s), 1, d)
    mean[:s] = np.random.default_rng(rng).choice([-1, 1], s) * number("q", q, 0) / s
    return Scenario(Gaussian(mean), Gaussian(0 * mean), n, parameters={"d": d, "s": s, "q": q})


def sparse_change(
    *, d: int, pairs: int, correlation: float = 0.3, n: int | None = None, rng: Seed = 0
) -> Scenario:
    """Some disjoint pairs of coordinates gain a correlation."""
    number("pairs", whole_number("pairs", pairs, 0), 0, d // 2)
    check_square(d)
    covariance, (a, b) = (
        np.eye(d),
        np.random.default_rng(rng).permutation(d)[: 2 * pairs].reshape(2, -1),
    )
    covariance[a, b] = covariance[b, a] = correlation
    return covariance_scenario(covariance, n, d=d, pairs=pairs, correlation=correlation)


def low_rank_change(
    *, d: int, rank: int = 2, factor: float = 2.0, n: int | None = None, rng: Seed = 0
) -> Scenario:
    """Random directions have their variance multiplied and divided by `factor`, in turn."""
    number("rank", whole_number("rank", rank), 1, d)
    check_square(d)
    directions = np.linalg.qr(np.random.default_rng(rng).standard_normal((d, rank)))[0]
    changes = np.resize([factor, 1 / number("factor", factor, 1e-12)], rank) - 1
    covariance = np.eye(d) + directions * changes @ directions.T
    return covariance_scenario(covariance, n, d=d, rank=rank, factor=factor)


def covariance_scenario(covariance: Any, n: int | None, **parameters: Any) -> Scenario:
    origin = np.zeros(len(covariance))
    truth, advice = Gaussian(origin, covariance), Gaussian(origin)
    return Scenario(truth, advice, n, known_covariance=False, parameters=parameters)
