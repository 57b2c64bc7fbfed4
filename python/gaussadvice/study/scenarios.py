"""What a study draws from, and what its methods are told."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from gaussadvice._base.limits import check_size, check_square
from gaussadvice._base.options import number, optional_flag, whole_number
from gaussadvice._base.types import Array, Seed
from gaussadvice._model.distances import Distribution, comparable
from gaussadvice._model.gaussian import Gaussian

_LEAST_FACTOR = 1e-12
"""Beyond this, a variance would be lost in the rounding of the others."""


@dataclass(frozen=True)
class Scenario:
    """A truth to draw samples from, and the advice that methods are given.

    Parameters
    ----------
    truth, advice : Gaussian or BinaryProduct
        Both of one kind. Labelled columns are put in the advice's order.
    n : int, optional
        The rows that fixed-n methods get. Learners draw what they need.
    known_covariance : bool, optional
        Whether `Empirical` and `Advised` fit only the mean, and keep the advice's covariance. By
        default, they do if the truth has that covariance.
    name : str
        Shown in the summary.
    parameters : dict
        Numbers or text that become columns of the summary. A name that a result has, such as `kl`,
        is shown as `scenario_kl`.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> from gaussadvice import study
    >>> study.Scenario(ga.Gaussian([0.1, 0]), ga.Gaussian([0, 0]), n=30).known_covariance
    True
    """

    truth: Distribution
    advice: Distribution
    n: int | None = None
    _: KW_ONLY
    known_covariance: bool | None = None
    name: str = ""
    parameters: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        truth, advice = comparable(self.truth, self.advice)
        known = optional_flag("known_covariance", self.known_covariance)
        if known is None:
            known = isinstance(truth, Gaussian) and truth.spread.equals(advice.spread)
        n = None if self.n is None else whole_number("n", self.n)
        parameters = {
            str(name): value.item() if isinstance(value, np.generic) else value
            for name, value in self.parameters.items()
        }
        # The class is frozen, so the checked values cannot be assigned.
        vars(self).update(
            truth=truth, advice=advice, n=n, known_covariance=known, parameters=parameters
        )


def grid(build: Callable[..., Scenario], **settings: object) -> list[Scenario]:
    """Make a scenario for every combination of some settings.

    Parameters
    ----------
    build : callable
        Takes the settings by name, and returns a `Scenario`.
    **settings
        Each list, tuple, range or array is an axis of the grid. Any other value is held fixed.

    Returns
    -------
    list of Scenario
        The last axis changes fastest.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenarios = study.grid(study.sparse_shift, s=10, q=[1, 2], n=[30, 100])
    >>> [(scenario.parameters["q"], scenario.n) for scenario in scenarios]
    [(1, 30), (1, 100), (2, 30), (2, 100)]
    """
    axes = [
        setting if isinstance(setting, list | tuple | range | np.ndarray) else [setting]
        for setting in settings.values()
    ]
    return [build(**dict(zip(settings, point, strict=True))) for point in itertools.product(*axes)]


def sparse_shift(
    *, s: int, q: float, n: int | None = None, d: int = 500, rng: Seed = 0
) -> Scenario:
    """Make the paper's experiment: the advice is N(0, I), and its mean is wrong in a few places.

    Parameters
    ----------
    s : int
        The number of wrong coordinates. They are the first ones.
    q : float
        The advice's l1 error. Each wrong coordinate is off by q / s, with a random sign.
    n : int, optional
        The rows for fixed-n methods.
    d : int
        The dimension.
    rng : int or numpy.random.Generator
        Chooses the signs.

    Returns
    -------
    Scenario

    Examples
    --------
    >>> from gaussadvice import study
    >>> abs(study.sparse_shift(s=2, q=1, d=4).truth.mean)
    array([0.5, 0.5, 0. , 0. ])
    """
    d, s = whole_number("d", d), whole_number("s", s)
    number("s", s, 1, d)
    check_size(f"a mean of {d:,} coordinates", d)
    mean = np.zeros(d)
    mean[:s] = np.random.default_rng(rng).choice([-1, 1], s) * number("q", q, 0) / s
    return Scenario(Gaussian(mean), Gaussian(np.zeros(d)), n, parameters={"d": d, "s": s, "q": q})


def sparse_change(
    *, d: int, pairs: int, correlation: float = 0.3, n: int | None = None, rng: Seed = 0
) -> Scenario:
    """Make a scenario whose advice is N(0, I), and in whose truth some pairs are correlated.

    Parameters
    ----------
    d : int
        The dimension.
    pairs : int
        The number of disjoint pairs of coordinates that are correlated.
    correlation : float
        That of each pair.
    n : int, optional
        The rows for fixed-n methods.
    rng : int or numpy.random.Generator
        Chooses the pairs.

    Returns
    -------
    Scenario
        Its covariance is not known to the methods.

    Examples
    --------
    >>> from gaussadvice import study
    >>> study.sparse_change(d=2, pairs=1).truth.covariance
    array([[1. , 0.3],
           [0.3, 1. ]])
    """
    d, pairs = whole_number("d", d), whole_number("pairs", pairs, 0)
    number("pairs", pairs, 0, d // 2)
    check_square(d)
    firsts, seconds = np.random.default_rng(rng).permutation(d)[: 2 * pairs].reshape(2, -1)
    covariance = np.eye(d)
    covariance[firsts, seconds] = number("correlation", correlation, -1, 1)
    covariance[seconds, firsts] = correlation
    return covariance_scenario(covariance, n, d=d, pairs=pairs, correlation=correlation)


def low_rank_change(
    *, d: int, rank: int = 2, factor: float = 2.0, n: int | None = None, rng: Seed = 0
) -> Scenario:
    """Make a scenario whose advice is N(0, I), and whose truth differs along a few directions.

    Parameters
    ----------
    d : int
        The dimension.
    rank : int
        The number of directions.
    factor : float
        Their variances are multiplied and divided by this, in turn.
    n : int, optional
        The rows for fixed-n methods.
    rng : int or numpy.random.Generator
        Chooses the directions.

    Returns
    -------
    Scenario
        Its covariance is not known to the methods.

    Examples
    --------
    >>> import numpy as np
    >>> from gaussadvice import study
    >>> np.linalg.eigvalsh(study.low_rank_change(d=4).truth.covariance).round(6)
    array([0.5, 1. , 1. , 2. ])
    """
    d, rank = whole_number("d", d), whole_number("rank", rank)
    number("rank", rank, 1, d)
    number("factor", factor, _LEAST_FACTOR)
    check_square(d)
    directions = np.linalg.qr(np.random.default_rng(rng).standard_normal((d, rank))).Q
    changes = np.resize([factor, 1 / factor], rank) - 1
    covariance = np.eye(d) + (directions * changes) @ directions.T
    return covariance_scenario(covariance, n, d=d, rank=rank, factor=factor)


def covariance_scenario(covariance: Array, n: int | None, **parameters: object) -> Scenario:
    origin = np.zeros(len(covariance))
    truth, advice = Gaussian(origin, covariance), Gaussian(origin)
    return Scenario(truth, advice, n, known_covariance=False, parameters=parameters)
