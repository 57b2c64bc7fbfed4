"""How much of a stored number is rounding error."""

import numpy as np

from gaussadvice._base.types import Array

EPSILON = float(np.finfo(float).eps)

_PRINTED_DIGITS = range(5, 13)
"""With fewer digits a matrix was typed, and is exact. With more, printing cost it nothing."""
_FEWEST_PRINTED_VALUES = 4


def resolution_of(dtype: np.dtype[np.generic]) -> float:
    """The relative spacing of the numbers of a type, once they are doubles."""
    if dtype.kind != "f" or dtype.itemsize >= 8:
        return EPSILON
    return float(np.finfo(dtype.str).eps)


def printed_units(matrix: Array) -> "Array | None":
    """The last digit's worth in each entry, if the matrix looks as if it was read from text.

    Text has either a fixed number of significant digits, or a fixed number of decimals.
    """
    sizes = np.abs(matrix)
    if len(np.unique(sizes[:8])) < _FEWEST_PRINTED_VALUES:
        return None
    leading = 10 ** np.floor(np.log10(np.maximum(sizes, 1e-290)))
    found = []
    for first_digit in (leading, np.full_like(leading, leading.max())):
        for digits in range(_PRINTED_DIGITS.start - 1, _PRINTED_DIGITS.stop):
            units = first_digit * 10.0 ** (1 - digits)
            # One row settles nearly every case, at little cost.
            if _are_multiples(sizes[0], units[0]) and _are_multiples(sizes, units):
                found += [units] if digits in _PRINTED_DIGITS else []
                break
    return np.maximum.reduce(found) if found else None


def _are_multiples(sizes: Array, units: Array) -> bool:
    counts = sizes / units
    return bool((np.abs(counts - np.rint(counts)) <= 8 * EPSILON * counts).all())
