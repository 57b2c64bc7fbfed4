"""What the learners, estimators and certificates return. All of them pickle."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gaussadvice._model.gaussian import Gaussian

D = TypeVar("D")


@dataclass(frozen=True)
class Round:
    """One step of a learner."""

    action: str
    """"fit", "test", "optimize" or "fallback"."""
    n_samples: int
    """All the samples drawn so far."""
    outcome: str
    error: float | None = None
    """The candidate's estimated distance from the truth, on the scale of epsilon."""
    share: float = 0.0
    """The part of delta committed at this step."""
    changed: int | None = None
    """For a fit, how many coordinates, entries or directions of the advice it corrected."""
    bound: float | None = None
    """The bound on total variation at this step, if there was one."""


@dataclass(frozen=True, repr=False)
class Learned(Generic[D]):
    """With probability 1 - delta, the distribution is within `tv_bound` of the truth.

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
    """

    expected: int
    at_most: int


@dataclass(frozen=True)
class Certificate:
    """If `certified`, the advice is within `tv_bound` of the truth with probability 1 - delta."""

    tv_bound: float
    pvalue: float
    """For the hypothesis that the advice is exactly right."""
    certified: bool
    """Whether the bound could be computed and the rows fit the model; not whether it is small."""
    reason: str
    n_samples: int
    delta: float
    exact: bool = True
    """As in `Learned`."""


@dataclass(frozen=True, repr=False)
class Estimate:
    """The best estimate from a fixed data set."""

    distribution: Gaussian
    weights: dict[str, float]
    """What each ingredient contributes; they sum to 1."""
    advice_weight: float
    """The total for the ingredients that use the advice."""
    gain: float
    """The estimated gain in log likelihood over using no advice, in nats a row."""
    n_samples: int
    changed: int | None = None
    """For a mean, how many coordinates of the advice were corrected."""
    corrected: str = ""
    """What was wrong with the advice, in words."""
    advice_weights: tuple[float, ...] = ()
    """How the pieces of advice were mixed before use; they sum to 1."""

    def __repr__(self) -> str:
        corrected = f"\n  corrected {self.corrected}" if self.corrected else ""
        used = sorted(self.weights.items(), key=lambda item: -item[1])
        return (
            f"{self.distribution}, from {self.n_samples:,} rows\n"
            f"  advice   weight {self.advice_weight:.2f}, gain {self.gain:.3g} nats a row\n"
            f"  weights  {', '.join(f'{name} {w:.2f}' for name, w in used if w >= 0.005)}"
            f"{corrected}"
        )


@dataclass(frozen=True)
class Discrepancy:
    """One number in the advice that the data contradict."""

    kind: str
    """"mean", "variance" or "correlation"."""
    columns: tuple[Any, ...]
    advice: float
    observed: float
    pvalue: float
    """Adjusted for everything that was tested."""
