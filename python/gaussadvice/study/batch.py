"""Results as workers fill them in, and as a run gathers them."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array

ROUTES = (
    "fixed",
    "advice",
    "optimized",
    "empirical",
    "uncertified",
    "accept",
    "reject",
    "too few samples",
    "failed",
    "pending",
)
"""Checkpoints store positions in this, so it may only grow at the end."""
FIXED, FAILED, PENDING = (ROUTES.index(route) for route in ("fixed", "failed", "pending"))
KEPT_FAILURES = 100
"""For each scenario and method, this many of the earliest failures keep their message."""

Columns: TypeAlias = dict[str, Array]


def column_types(tv: bool) -> dict[str, str]:
    """In the order of a checkpoint. `route` is last, as writing it marks a result as finished."""
    errors = ("l2_error", "kl", "tv") if tv else ("l2_error", "kl")
    return dict.fromkeys(errors, "<f8") | {"n_samples": "<i8", "route": "u1"}


def pending_columns(shape: tuple[int, ...], tv: bool) -> Columns:
    blanks = {"n_samples": 0, "route": PENDING}
    return {
        name: np.full(shape, blanks.get(name, math.nan), kind)
        for name, kind in column_types(tv).items()
    }


@dataclass(frozen=True, order=True)
class Failure:
    """A replicate on which a method raised. Give its three numbers to `replay` to debug it.

    Attributes
    ----------
    scenario, method : int
        Positions in the lists that the study was given.
    replicate : int
        Counted from 0.
    message : str
        The exception's type and text.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=10, s=1, q=1, n=5)
    >>> study.run(scenario, lambda rows, advice: 1 / 0, replicates=1).failures
    [Failure(scenario=0, method=0, replicate=0, message='ZeroDivisionError: division by zero')]
    """

    scenario: int
    method: int
    replicate: int
    message: str


@dataclass(frozen=True)
class Strip:
    """Consecutive replicates of one method on one scenario. Any of them may be pending."""

    scenario: int
    method: int
    first: int
    columns: Columns
    messages: dict[int, str] = field(default_factory=dict)
    """Of failures, by replicate."""

    @property
    def count(self) -> int:
        return len(self.columns["route"])

    def snapshot(self) -> "Strip":
        """What is finished so far, though a thread may still be filling this in."""
        route = self.columns["route"].copy()
        columns = self.columns | {"route": route}
        return Strip(self.scenario, self.method, self.first, columns, self.messages.copy())


Batch: TypeAlias = list[Strip]
"""What one task returns: a strip for each method that it ran."""


class Results:
    """Every result of a study, in columns of shape (scenarios, methods, replicates)."""

    def __init__(self, shape: tuple[int, int, int], tv: bool) -> None:
        check_size(f"a column of {math.prod(shape):,} results", math.prod(shape))
        self.columns = pending_columns(shape, tv)
        self.routes = self.columns["route"]
        self.failures: dict[tuple[int, int], list[Failure]] = defaultdict(list)

    def add(self, strip: Strip, *, with_failures: bool = True) -> None:
        """Takes the strip's finished results, wherever there is no result yet."""
        place = strip.scenario, strip.method, slice(strip.first, strip.first + strip.count)
        is_open = self.routes[place] == PENDING
        count = len(is_open)  # A checkpoint may hold more replicates than were asked for.
        routes = strip.columns["route"][:count]
        is_new = is_open & (routes != PENDING)
        if not with_failures:
            is_new &= routes != FAILED
        for name, values in strip.columns.items():
            np.copyto(self.columns[name][place], values[:count], where=is_new)
        failures = [
            Failure(strip.scenario, strip.method, replicate, message)
            for replicate, message in strip.messages.items()
            if replicate - strip.first < count and is_new[replicate - strip.first]
        ]
        if failures:
            kept = self.failures[strip.scenario, strip.method]
            kept[:] = sorted(kept + failures)[:KEPT_FAILURES]

    def forget(self, scenario: int, method: int) -> None:
        blanks = pending_columns((), "tv" in self.columns)
        for name, values in self.columns.items():
            values[scenario, method] = blanks[name]
        self.failures.pop((scenario, method), None)
