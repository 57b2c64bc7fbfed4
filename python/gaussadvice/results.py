"""What the learners, estimators and certificates return. All of them pickle."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from numpy.typing import ArrayLike

from gaussadvice._base.options import fraction
from gaussadvice._base.types import Data
from gaussadvice._inputs.labels import labelled
from gaussadvice._model.columns import read_by_variable
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.validation import Validation

__all__ = ["Certificate", "Discrepancy", "Estimate", "Forecast", "Learned", "Round"]

D = TypeVar("D")

_MOST_ROWS_SHOWN = 10
_LEAST_WEIGHT_SHOWN = 0.005
"""Smaller weights would print as 0.00."""


@dataclass(frozen=True)
class Round:
    """One step of a learner.

    Attributes
    ----------
    action : str
        "fit", "test", "optimize" or "fallback".
    n_samples : int
        All the rows drawn so far.
    outcome : str
        What came of the step, in words.
    error : float or None
        The candidate's estimated distance from the truth, on the scale of epsilon.
    share : float
        The part of delta that was committed at this step.
    changed : int or None
        For a fit, how many coordinates, entries or directions of the advice it corrected.
    bound : float or None
        The bound on total variation at this step, if there was one.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> advice = ga.Gaussian([0.0] * 500)
    >>> result = ga.learn_mean(ga.simulate(advice, rng=0), advice, epsilon=0.1)
    >>> result.rounds[-1].action, result.rounds[-1].n_samples == result.n_samples
    ('test', True)
    """

    action: str
    n_samples: int
    outcome: str
    error: float | None = None
    share: float = 0.0
    changed: int | None = None
    bound: float | None = None


@dataclass(frozen=True, repr=False)
class Learned(Generic[D]):
    """What a learner returns: an estimate, its guarantee and its cost.

    With probability 1 - delta, the distribution is within `tv_bound` of the truth in total
    variation.

    Attributes
    ----------
    distribution : Gaussian or BinaryProduct
        The best estimate.
    n_samples : int
        The rows that it took.
    n_without_advice : int
        What the empirical estimate would need for the same guarantee, at the source's noise.
    certified : bool
        Whether the bound reached epsilon; with no epsilon, whether there is any bound below 1.
    tv_bound : float
        Epsilon if that was reached, and otherwise the bound that was. It is 1 if there is none.
    route : str
        "advice" (returned unchanged), "optimized" (corrected) or "empirical" (ignored).
    rounds : tuple of Round
        The steps taken.
    reason : str
        Why it took that route, or why it is not certified.
    epsilon, delta : float
        As they were given. Epsilon is None if only a budget was.
    n_missing : int
        If it stopped short of epsilon, the most further rows that it would need.
    l1_bound : float or None
        The published algorithms' bound on the advice's l1 error; infinite if none was found.
    exact : bool
        True if the guarantee is the proved one for the ideal model, and False if it is the
        large-sample one for any stationary source.
    corrected : str
        What was wrong with the advice, in words.
    advice_weights : tuple of float
        The weight of each piece of advice. They sum to 1, or are all 0 if none was used.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> advice = ga.Gaussian([0.0] * 500)
    >>> result = ga.learn_mean(ga.simulate(advice, rng=0), advice, epsilon=0.1)
    >>> result.certified, result.tv_bound, result.n_without_advice, result.savings > 3
    (True, 0.1, 8758, True)
    """

    distribution: D
    n_samples: int
    n_without_advice: int
    certified: bool
    tv_bound: float
    route: str
    rounds: tuple[Round, ...]
    reason: str
    epsilon: float | None
    delta: float
    n_missing: int = 0
    l1_bound: float | None = None
    exact: bool = True
    corrected: str = ""
    advice_weights: tuple[float, ...] = ()

    @property
    def savings(self) -> float:
        """How many times fewer samples were drawn than without advice."""
        return self.n_without_advice / max(self.n_samples, 1)

    def __repr__(self) -> str:
        promise = "none"
        if self.tv_bound < 1:
            kind = "exact" if self.exact else "large-sample"
            promise = f"TV <= {self.tv_bound:.3g} with probability {1 - self.delta:.10g} ({kind})"
        lines = [
            str(self.distribution),
            f"guarantee  {promise}",
            f"samples    {self.n_samples:,}, against {self.n_without_advice:,} without advice "
            f"(savings {self.savings:.3g}x)",
            f"route      {self.route}: {self.reason}",
        ]
        if self.corrected:
            lines.append(f"corrected  {self.corrected}")
        return "\n  ".join(lines)


@dataclass(frozen=True)
class Forecast:
    """How many more rows a learner will want.

    Attributes
    ----------
    expected : int
        The best guess. Before any row, it takes the advice to be right.
    at_most : int
        What it takes if the advice turns out useless. With `exact=True` this is a limit. Otherwise
        it rests on the noise seen so far, which before any row is taken to be the ideal model's.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> forecast = ga.MeanLearner(ga.Gaussian([0.0] * 500), epsilon=0.1).forecast()
    >>> 3 * forecast.expected < forecast.at_most
    True
    """

    expected: int
    at_most: int


@dataclass(frozen=True)
class Certificate:
    """How far the advice can be from the law of some rows.

    Attributes
    ----------
    tv_bound : float
        With probability 1 - delta, the advice is within this total variation of the truth. It is 1
        if there is no bound.
    pvalue : float
        For the hypothesis that the advice is exactly right.
    certified : bool
        Whether the bound could be computed and the rows fit the model; not whether it is small.
    reason : str
        The finding in words, or why there is none.
    n_samples : int
        The rows that were read.
    delta : float
        As it was given.
    exact : bool
        True if the bound is the proved one for the ideal model, and False if it is the large-sample
        one for any stationary source.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> rows = ga.Gaussian([0.5, 0.0]).sample(10_000, rng=0)
    >>> certificate = ga.certify_mean(rows, ga.Gaussian([0, 0]))
    >>> certificate.certified, round(certificate.tv_bound, 1), certificate.pvalue < 0.001
    (True, 0.2, True)
    """

    tv_bound: float
    pvalue: float
    certified: bool
    reason: str
    n_samples: int
    delta: float
    exact: bool = True


@dataclass(frozen=True, repr=False)
class Estimate:
    """The best estimate from a fixed data set.

    Attributes
    ----------
    distribution : Gaussian
        The estimate.
    weights : dict of str to float
        What each ingredient contributes; they sum to 1.
    advice_weight : float
        The total for the ingredients that use the advice.
    gain : float
        The estimated gain in log likelihood over using no advice, in nats a row.
    n_samples : int
        The rows that were used.
    changed : int or None
        For a mean, how many coordinates of the advice were corrected.
    corrected : str
        What was wrong with the advice, in words.
    advice_weights : tuple of float
        How the pieces of advice were mixed before use; they sum to 1.
    n_missing : int
        The missing cells that were estimated through.
    n_empty : int
        The rows that were dropped because all their cells were missing.
    set_aside : tuple of int
        With `robust=True`, the positions of the rows that were left out.
    validation : object or None
        What `parameter_covariance` needs of the held-out rows: ten matrices like the covariance,
        or for wide data the rows themselves. To store less, keep only `distribution`.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> advice = ga.Gaussian([0] * 20, range(1, 21))
    >>> estimate = ga.estimate_gaussian(advice.sample(15, rng=0), advice)
    >>> estimate.n_samples, estimate.advice_weight > 0.5
    (15, True)
    """

    distribution: Gaussian
    weights: dict[str, float]
    advice_weight: float
    gain: float
    n_samples: int
    changed: int | None = None
    corrected: str = ""
    advice_weights: tuple[float, ...] = ()
    n_missing: int = 0
    n_empty: int = 0
    set_aside: tuple[int, ...] = ()
    validation: Validation | None = field(default=None, compare=False)

    def parameter_covariance(self, jacobian: ArrayLike, *, level: float = 0.95) -> Data:
        """Error bars for parameters that are fitted to one new row, with this covariance.

        The fit is generalised least squares. The inverse of its information would be too small,
        because the covariance is itself an estimate; this is measured on held-out rows instead.

        Parameters
        ----------
        jacobian : array or frame of shape (d, p)
            The derivative of the model for each variable with respect to each parameter.
        level : float
            The coverage at which the usual chi-square region is to be right.

        Returns
        -------
        ndarray or DataFrame of shape (p, p)
            The covariance of the fitted parameters.

        Examples
        --------
        >>> import numpy as np, gaussadvice as ga
        >>> mocks = np.random.default_rng(0).standard_normal((500, 25))
        >>> ga.estimate_gaussian(mocks).parameter_covariance(np.ones((25, 1))).round(2)
        array([[0.04]])
        """
        if self.validation is None:
            raise ValueError(
                "this estimate held out no rows: errors need estimate_gaussian, with 3 rows or more"
            )
        fitted = self.distribution
        slopes, names = read_by_variable(jacobian, "jacobian", fitted.labels, fitted.dimension)
        errors = self.validation.parameter_covariance(slopes, fraction("level", level))
        return labelled(errors, names)

    def __repr__(self) -> str:
        heaviest_first = sorted(self.weights.items(), key=lambda item: -item[1])
        shown = [f"{name} {w:.2f}" for name, w in heaviest_first if w >= _LEAST_WEIGHT_SHOWN]
        lines = [
            f"{self.distribution}, from {self.n_samples:,} rows",
            f"advice   weight {self.advice_weight:.2f}, gain {self.gain:.3g} nats a row",
            f"weights  {', '.join(shown)}",
        ]
        if self.corrected:
            lines.append(f"corrected {self.corrected}")
        if self.n_missing or self.n_empty:
            empty = f"; empty rows dropped: {self.n_empty:,}" if self.n_empty else ""
            lines.append(f"missing  cells estimated through: {self.n_missing:,}{empty}")
        if self.set_aside:
            first = ", ".join(map(str, self.set_aside[:_MOST_ROWS_SHOWN]))
            more = ", ..." if len(self.set_aside) > _MOST_ROWS_SHOWN else ""
            lines.append(f"outliers set aside: {len(self.set_aside):,}, at {first}{more}")
        return "\n  ".join(lines)


@dataclass(frozen=True)
class Discrepancy:
    """One number in the advice that the data contradict.

    Attributes
    ----------
    kind : str
        "mean", "variance" or "correlation".
    columns : tuple
        The column that it belongs to, or the two: labels if there are any, and otherwise positions.
    advice, observed : float
        Its value in the advice, and in the data.
    pvalue : float
        Adjusted for everything that was tested.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> rows = ga.Gaussian([0, 0, 1]).sample(200, rng=0)
    >>> found = ga.find_discrepancies(rows, ga.Gaussian([0, 0, 0]))[0]
    >>> found.kind, found.columns, found.advice, round(found.observed)
    ('mean', (2,), 0.0, 1)
    """

    kind: str
    columns: tuple[Hashable, ...]
    advice: float
    observed: float
    pvalue: float
