"""How much of a stored number is rounding error."""

import numpy as np

from gaussadvice._base.types import Array

EPSILON = float(np.finfo(float).eps)

_PRINTED_DIGITS = range(5, 13)
"""With fewer digits a matrix was typed, and is exact. With more, printing cost it nothing."""
_FEWEST_PRINTED_VALUES, _ROWS_LOOKED_AT = 4, 8
"""A matrix whose first rows have fewer distinct values than this was typed too."""
_LEAST_SIZE = 1e-290
"""Stands in for zero, which has no leading digit."""
_PARSING_ERROR = 8 * EPSILON
"""The relative error of reading a decimal and dividing it by a power of ten."""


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
    if len(np.unique(sizes[:_ROWS_LOOKED_AT])) < _FEWEST_PRINTED_VALUES:
        return None
    leading = 10 ** np.floor(np.log10(np.maximum(sizes, _LEAST_SIZE)))
    found = []
    for first_digit in (leading, np.full_like(leading, leading.max())):
        for digits in range(_PRINTED_DIGITS.start - 1, _PRINTED_DIGITS.stop):
            units = first_digit * 10.0 ** (1 - digits)
            # One row settles nearly every case, at little cost.
            if _are_multiples(sizes[0], units[0]) and _are_multiples(sizes, units):
                if digits in _PRINTED_DIGITS:
                    found.append(units)
                break
    return np.maximum.reduce(found) if found else None


def _are_multiples(sizes: Array, units: Array) -> bool:
    counts = sizes / units
    return bool((np.abs(counts - np.rint(counts)) <= _PARSING_ERROR * counts).all())
