"""Means over replicates, with their Monte Carlo errors."""

import math
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice.study.batch import FAILED, PENDING, ROUTES, Columns

if TYPE_CHECKING:
    import pandas

Row: TypeAlias = dict[str, object]

_AVERAGED = ("l2_error", "kl", "tv", "n_samples", "rejection_rate")
OWN_COLUMNS = frozenset(
    ("scenario", "method", "replicate", "replicates", "failed", "pending", "route", "routes")
) | {name + suffix for name in _AVERAGED for suffix in ("", "_se")}
"""Every name that a table or a summary may use for itself."""
_LEARNERS_ROUTES = ("advice", "optimized", "empirical", "uncertified")
_PIECE = 1 << 20
"""Replicates are summed this many at a time, so that a summary needs little memory."""


class Summary:
    """A row for each scenario and method. Index it by a column's name, or print it.

    Attributes
    ----------
    columns : list of str
        `scenario`, the scenario's parameters and `method`. Then `replicates`, the number that ran;
        how many of those `failed`; and, in an unfinished study, how many are `pending`. Then the
        mean of each error and of `n_samples`, each with its standard error in a column that ends in
        `_se`. Learners add a count of their `routes`, and testers their `rejection_rate`.
    rows : list of dict
        Each maps the names of its columns to values.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenarios = study.grid(study.sparse_shift, d=100, s=1, q=1, n=[25, 100])
    >>> summary = study.run(scenarios, study.Empirical(), replicates=1000).summary()
    >>> summary["l2_error"].round(1)
    array([2., 1.])
    >>> summary.to_pandas()["n"].tolist()
    [25, 100]
    """

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.columns = list(dict.fromkeys(name for row in rows for name in row))

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise KeyError(f"{name!r} is not one of {self.columns}")
        return np.array([row.get(name, math.nan) for row in self.rows])

    def __len__(self) -> int:
        return len(self.rows)

    def to_pandas(self) -> "pandas.DataFrame":
        """Convert to a frame.

        Returns
        -------
        pandas.DataFrame
            With the same rows and columns.
        """
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.columns)

    def __repr__(self) -> str:
        errors = {f"{name}_se" for name in _AVERAGED}
        names = [name for name in self.columns if name not in errors]
        lines = [names] + [[_cell(row, name) for name in names] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _cell(row: Row, name: str) -> str:
    value = row.get(name, "")
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    error = row.get(f"{name}_se") if name in _AVERAGED else None
    return f"{text} ± {error:.2g}" if error else text


def renamed(parameters: Mapping[str, object], taken: Collection[str] = OWN_COLUMNS) -> Row:
    """A parameter whose name is taken, such as `kl`, becomes `scenario_kl`."""
    row: Row = {}
    for name, value in parameters.items():
        free = name
        while free in taken or free in row or (free != name and free in parameters):
            free = f"scenario_{free}"
        row[free] = value
    return row


def summarise(columns: Columns) -> Row:
    """The figures for one method on one scenario."""
    routes = columns["route"]
    counts = {route: int(np.count_nonzero(routes == code)) for code, route in enumerate(ROUTES)}
    pending = counts.pop("pending")
    row: Row = {"replicates": len(routes) - pending, "failed": counts["failed"], "pending": pending}
    if any(counts[route] for route in _LEARNERS_ROUTES):
        row["routes"] = ", ".join(f"{route} {count}" for route, count in counts.items() if count)
    averaged = {name: values for name, values in columns.items() if name != "route"}
    if counts["accept"] or counts["reject"]:
        is_rejected = routes == ROUTES.index("reject")
        averaged = {"n_samples": columns["n_samples"], "rejection_rate": is_rejected}
    has_result = (routes != FAILED) & (routes != PENDING)
    for name, values in averaged.items():
        row[name], row[f"{name}_se"] = _mean_and_error(values, has_result)
    return row


def _mean_and_error(values: Array, is_counted: Array) -> tuple[float, float]:
    n = int(np.count_nonzero(is_counted))
    if n == 0:
        return math.nan, math.nan
    pieces = [slice(start, start + _PIECE) for start in range(0, len(values), _PIECE)]
    mean = float(sum(values[piece][is_counted[piece]].sum(dtype=float) for piece in pieces)) / n
    if n == 1 or not math.isfinite(mean):
        return mean, math.nan
    squares = sum(np.square(values[piece][is_counted[piece]] - mean).sum() for piece in pieces)
    return mean, math.sqrt(squares / (n - 1) / n)
