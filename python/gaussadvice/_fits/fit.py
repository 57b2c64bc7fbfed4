"""What a fit returns, and the advice that it starts from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast
from weakref import WeakKeyDictionary

from gaussadvice._base.types import Advice, Advices, Array
from gaussadvice._model.distances import Distribution

D = TypeVar("D", bound=Distribution)
D_co = TypeVar("D_co", bound=Distribution, covariant=True)
T = TypeVar("T")

_LEAST_SHOWN_WEIGHT = 0.005


@dataclass(frozen=True, slots=True)
class Correction:
    """How an estimate differs from the advice."""

    phrases: tuple[str, ...] = ()
    changed: int = 0
    """The single coordinates, entries and directions that moved."""
    weights: tuple[float, ...] = (1.0,)
    """Of each piece of advice."""

    def __str__(self) -> str:
        if len(self.phrases) < 2:
            return "".join(self.phrases)
        return f"{', '.join(self.phrases[:-1])}, and {self.phrases[-1]}"

    @classmethod
    def none(cls, advices: int) -> "Correction":
        """The first of so many advices, as it is."""
        return cls(weights=tuple(float(k == 0) for k in range(advices)))


@dataclass(frozen=True, slots=True)
class Fit(Generic[D_co]):
    candidate: D_co
    """The advice itself if the samples give no reason to change it."""
    risk: float
    """Its predicted squared error, in units of the noise of one coordinate of the sample mean."""
    correction: Correction
    freedom: float = 0
    """How many coordinates' worth of the sample it follows."""


def as_advices(advice: Advices, convert: Callable[[Advice], D]) -> tuple[D, ...]:
    """None, one piece of advice or a list of them, with their columns in the order of the first."""
    if advice is None:
        return ()
    if not isinstance(advice, list | tuple):
        return (convert(cast(Advice, advice)),)
    if not advice:
        raise ValueError("the list of advice is empty; pass None to do without")
    pieces = [convert(piece) for piece in advice]
    labels = next((piece.labels for piece in pieces if piece.labels is not None), None)
    aligned: list[Any] = [piece.aligned(labels).with_labels(labels) for piece in pieces]
    for k, piece in enumerate(aligned):
        if piece.dimension != aligned[0].dimension:
            raise ValueError(
                f"advice {k} has {piece.dimension} columns, but advice 0 has {aligned[0].dimension}"
            )
    return tuple(aligned)


def counted(count: float, singular: str, plural: str) -> str:
    return f"{count:,.0f} {singular if round(count) == 1 else plural}"


def mixture_phrases(weights: Sequence[float] | Array) -> tuple[str, ...]:
    if weights[0] == 1:
        return ()
    parts = [
        f"{w:.2g} of advice {k}" for k, w in enumerate(weights) if abs(w) >= _LEAST_SHOWN_WEIGHT
    ]
    return (f"a mix of {' and '.join(parts)}",)


_prepared: WeakKeyDictionary[Distribution, dict[Any, Any]] = WeakKeyDictionary()


def prepared(prepare: Callable[[Sequence[D]], T], advices: Sequence[D]) -> T:
    """`prepare(advices)`, kept while a lone advice lives: studies fit the same one many times."""
    if len(advices) > 1:
        return prepare(advices)
    kept = _prepared.setdefault(advices[0], {})
    if prepare not in kept:
        kept[prepare] = prepare(advices)
    return kept[prepare]
