"""Checks of scalar options."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from gaussadvice._base.types import Key, Seed

LARGEST = 1e300
SMALLEST = 1e-300
"""Options stay between these, so that a little more arithmetic leaves them finite, and not 0."""
FINEST_ACCURACY = 1e-15
"""A total variation below this is lost in the rounding of a float64."""


def number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    if isinstance(value, str | bytes | bool | complex) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None


def fraction(name: str, value: Any) -> float:
    checked = number(name, value, 0, 1)
    if checked in (0, 1):
        raise ValueError(f"{name} must be strictly between 0 and 1, not {value}")
    if checked < SMALLEST:
        raise ValueError(f"{name} must be at least {SMALLEST:g}, not {value}")
    return checked


def accuracy(name: str, value: Any) -> float:
    """A total variation to reach or to detect."""
    checked = fraction(name, value)
    if checked < FINEST_ACCURACY:
        raise ValueError(
            f"{name} must be at least {FINEST_ACCURACY:g}, the precision of a float, not {value}"
        )
    return checked


def whole_number(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if not number(name, value, least).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value}")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}, not {value:,}")
    return int(value)


def optional_flag(name: str, value: Any) -> bool | None:
    if value is not None and not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True, False or None, not {value!r}")
    return None if value is None else bool(value)


def one_of(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def random_key(rng: Seed) -> Key:
    """Draws the name of a stream of the core from the caller's generator or seed."""
    first, second = np.random.default_rng(rng).bit_generator.random_raw(2).tolist()
    return first, second, 0, 0
