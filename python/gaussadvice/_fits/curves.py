"""The few parameters by which a vector of advice is usually off, and words for them."""

from collections.abc import Callable, Sequence

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._fits.fit import Correction, counted, mixture_phrases

_FEWEST_COLUMNS = 16
"""With fewer, fitting each column alone is as cheap."""
_OFFSET_DEGREES, _GAIN_DEGREES = 40, 6
_MOST_VALUES = 1 << 20
"""Very wide advice gets only as many smooth curves as fit in this many numbers, or three."""


class Curves:
    """A mix of advices; a gain and a baseline, level or smooth; a shift and a blur.

    `whiten` takes rows of offsets to coordinates in which the noise is standard.
    """

    def __init__(self, vectors: Sequence[Array], whiten: Callable[[Array], Array]) -> None:
        advice, d = vectors[0], len(vectors[0])
        families = {f"advice {k}": (v - advice)[None] for k, v in enumerate(vectors) if k}
        if d >= _FEWEST_COLUMNS:
            degrees = min(_OFFSET_DEGREES, d // 4, max(_MOST_VALUES // d, 3))
            smooth = _core.polynomials(np.arange(d, dtype=float), degrees)
            families["offset"] = smooth
            if np.ptp(advice) > 0:
                slope = np.gradient(advice)
                families["gain"] = advice * smooth[: min(_GAIN_DEGREES, degrees // 2)]
                families["shift"] = -slope * smooth[:2]
                families["blur"] = np.gradient(slope)[None]
        self._names, self._advices = list(families), len(vectors)
        self._dimension = d
        self._sizes = [len(rows) for rows in families.values()]
        whitened = [whiten(families.pop(name)) for name in self._names]
        rows = np.concatenate(whitened or [whiten(np.empty((0, d)))])
        whitened.clear()  # Each is as large as the advice.
        self.directions = _core.Directions(rows, self._sizes)

    def describe(
        self, found: _core.Selection, unit: float, single: float, rest: bool
    ) -> Correction:
        """`unit` is what one of the fit's scores is worth. `rest`: whether anything else moved."""
        weights, phrases = [1.0] + [0.0] * (self._advices - 1), []
        first = 0
        for name, size, used in zip(self._names, self._sizes, found.used, strict=False):
            amount = float(found.coefficients[first]) * unit if used else 0.0
            first += size
            if used and name.startswith("advice"):
                weights[0] -= amount
                weights[int(name.split()[1])] = amount
            elif used:
                phrases.append(_phrase(name, amount, level=used == 1))
        if single > self._dimension / 2:
            phrases.append("changes throughout")
        elif single:
            phrases.append(counted(single, "single coordinate", "single coordinates"))
        elif rest:
            phrases.append("small changes throughout")
        return Correction((*mixture_phrases(weights), *phrases), int(single), tuple(weights))


def _phrase(name: str, amount: float, level: bool) -> str:
    if name == "offset":
        return f"a baseline of {amount:.3g}" if level else "a smooth offset"
    if name == "gain":
        return f"a gain of {1 + amount:.3g}" if level else "a gain that varies smoothly"
    if name == "shift":
        return f"a shift of {amount:.2g} columns" if level else "a stretch along the columns"
    return "wider features" if amount > 0 else "narrower features"
