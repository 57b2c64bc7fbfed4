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


@dataclass(frozen=True, repr=False)
class Learned(Generic[D]):
    """If `certified`, it is within `tv_bound` of the truth with probability 1 - delta."""

    distribution: D
    n_samples: int
    n_without_advice: int
    """What the empirical estimate would need for the same guarantee."""
    certified: bool
    tv_bound: float
    """Epsilon, or 1 if not certified."""
    route: str
    """"advice" (returned unchanged), "optimized" (corrected) or "empirical" (ignored)."""
    rounds: tuple[Round, ...]
    reason: str
    epsilon: float
    delta: float
    n_missing: int = 0
    """If the source ran out, the most further rows that would have been needed."""
    l1_bound: float | None = None
    """The published algorithms' bound on the advice's l1 error; infinite if none was found."""

    @property
    def savings(self) -> float:
        """How many times fewer samples were drawn than without advice."""
        return self.n_without_advice / self.n_samples

    def __repr__(self) -> str:
        promise = f"TV <= {self.tv_bound:g} with probability {1 - self.delta:.10g}"
        return (
            f"{self.distribution}\n"
            f"  guarantee  {promise if self.certified else 'none'}\n"
            f"  samples    {self.n_samples:,}, against {self.n_without_advice:,} without advice "
            f"(savings {self.savings:.3g}x)\n"
            f"  route      {self.route}: {self.reason}"
        )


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

    def __repr__(self) -> str:
        used = sorted(self.weights.items(), key=lambda item: -item[1])
        return (
            f"{self.distribution}, from {self.n_samples:,} rows\n"
            f"  advice   weight {self.advice_weight:.2f}, gain {self.gain:.3g} nats a row\n"
            f"  weights  {', '.join(f'{name} {w:.2f}' for name, w in used if w >= 0.005)}"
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
