"""Errors that name a bad entry by its position, and its likely cause."""

import re
from typing import NoReturn

import numpy as np

from gaussadvice._base.types import Array, Labels
from gaussadvice._inputs.labels import name_of

_LONGEST_VALUE_SHOWN = 80
_NUMBER_WITH_MARKS = re.compile(r"\s*[-+]?\d+([,.'\s]\d+)+\s*")


def refuse_entry(
    values: Array, bad: Array, what: str, problem: str, labels: Labels = None, first_row: int = 0
) -> NoReturn:
    """Names the first entry at which `bad` holds."""
    at = tuple(map(int, np.unravel_index(np.argmax(bad), bad.shape)))
    value = values[at]
    shown = repr(value.item() if isinstance(value, np.generic) else value)
    place = ""
    if len(at) == 2:
        place = f" at row {first_row + at[0]}, column {name_of(labels, at[1])!r}"
    elif len(at) == 1:
        place = f" at entry {name_of(labels, at[0])!r}"
    cause = _likely_cause(values, at)
    raise ValueError(f"{what}: the value {shown[:_LONGEST_VALUE_SHOWN]}{place} {problem}{cause}")


def require_finite(values: Array, what: str, labels: Labels = None, first_row: int = 0) -> None:
    """Refuses the first NaN or infinity."""
    finite = np.isfinite(values)
    if not finite.all():
        refuse_entry(values, ~finite, what, "is NaN or infinite", labels, first_row)


def spells_a_number(value: object) -> bool:
    """Whether it is text that Python would read as a number."""
    if not isinstance(value, str):
        return False
    try:
        float(value)
    except ValueError:
        return False
    return True


def _likely_cause(values: Array, at: tuple[int, ...]) -> str:
    value = values[at]
    if spells_a_number(value):
        return "; it is text, so convert it to a number"
    if isinstance(value, str) and _NUMBER_WITH_MARKS.fullmatch(value):
        return "; read the file with the right separator, decimal mark and thousands mark"
    if isinstance(value, str):
        return "; it is text, so drop its row or column, or read it as a missing value"
    if values.dtype.kind != "f" or not np.isnan(value):
        return ""
    if values.ndim == 2 and values.shape[1] > 1 and np.isnan(values[at[0]]).all():
        return "; that whole row is empty, as a blank line of a file is, so drop the empty rows"
    if values.ndim == 2 and len(values) > 1 and np.isnan(values[:, at[1]]).all():
        return "; that whole column is empty, so drop it"
    return "; the cell is missing"
