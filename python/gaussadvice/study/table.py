"""A study's results, by column."""

import math
from dataclasses import dataclass
from typing import Any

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
)
"""Checkpoints store positions in this, so it may only grow at the end."""
FAILED = ROUTES.index("failed")
KEPT_FAILURES = 100
"""For each scenario and method, this many of the earliest failures keep their message."""


def column_types(tv: bool) -> dict[str, str]:
    errors = ("l2_error", "kl", "tv") if tv else ("l2_error", "kl")
    return dict.fromkeys(errors, "<f8") | {"n_samples": "<i8", "route": "u1"}


@dataclass(frozen=True, order=True)
class Failure:
    scenario: int
    method: int
    replicate: int
    message: str


@dataclass(frozen=True)
class Batch:
    """Consecutive replicates of one scenario. Each column has a row for each method."""

    scenario: int
    first: int
    columns: dict[str, Array]
    failures: list[Failure]
    seconds: float = 0.0

    @property
    def count(self) -> int:
        return int(self.columns["route"].shape[1])


class Summary:
    """A row for each scenario and method. Index it by a column's name."""

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self.rows = rows
        self.columns = list(dict.fromkeys(name for row in rows for name in row))

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise KeyError(f"{name!r} is not one of {self.columns}")
        return np.array([row.get(name, math.nan) for row in self.rows])

    def __len__(self) -> int:
        return len(self.rows)

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.columns)

    def __repr__(self) -> str:
        def text(row: dict[str, Any], name: str) -> str:
            value, error = row.get(name, ""), row.get(f"{name}_se")
            shown = f"{value:.6g}" if isinstance(value, float) else str(value)
            return f"{shown} ± {error:.2g}" if error else shown

        names = [
            name
            for name in self.columns
            if name.removesuffix("_se") == name or name[:-3] not in self.columns
        ]
        lines = [names] + [[text(row, name) for name in names] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


class Table:
    """A row for each scenario, method and replicate, in that order. Index it by a column's name.

    The columns are scenario and method (positions), replicate, l2_error, kl, tv (if asked for),
    n_samples and route. Errors are NaN for a tester, and for a replicate that raised.
    """

    def __init__(
        self, scenarios: list[dict[str, Any]], methods: list[str], replicates: int, tv: bool
    ) -> None:
        self.scenarios, self.methods = scenarios, methods
        self.shape = len(scenarios), len(methods), replicates
        check_size(f"a column of {len(self):,} results", len(self))
        self._columns = {
            name: np.empty(self.shape, kind) for name, kind in column_types(tv).items()
        }
        self._failures: dict[tuple[int, int], list[Failure]] = {}

    def _store(self, batch: Batch) -> None:
        for name, values in batch.columns.items():
            self._columns[name][batch.scenario, :, batch.first : batch.first + batch.count] = values
        for method in {failure.method for failure in batch.failures}:
            kept = self._failures.setdefault((batch.scenario, method), [])
            kept[:] = sorted(kept + [f for f in batch.failures if f.method == method])[
                :KEPT_FAILURES
            ]

    @property
    def columns(self) -> list[str]:
        return ["scenario", "method", "replicate", *self._columns]

    @property
    def failures(self) -> list[Failure]:
        """The earliest of each scenario and method; `route` marks them all."""
        return sorted(failure for kept in self._failures.values() for failure in kept)

    @property
    def n_failed(self) -> int:
        return int(np.count_nonzero(self._columns["route"] == FAILED))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, name: str) -> Array:
        if name == "route":
            return np.array(ROUTES, object)[self._columns[name].ravel()]
        if name in self._columns:
            return self._columns[name].ravel()
        if name not in self.columns:
            hint = "; pass tv=True to run" if name == "tv" else ""
            raise KeyError(f"{name!r} is not one of {self.columns}{hint}")
        return np.broadcast_to(
            np.indices(self.shape, sparse=True)[self.columns.index(name)], self.shape
        ).ravel()

    def summary(self) -> Summary:
        """Means over the replicates that did not fail, with Monte Carlo standard errors (`_se`)."""
        return Summary([self._summarise(*cell) for cell in np.ndindex(self.shape[:2])])

    def _summarise(self, scenario: int, method: int) -> dict[str, Any]:
        cell = {name: values[scenario, method] for name, values in self._columns.items()}
        routes = cell.pop("route")
        counts = {route: int(np.count_nonzero(routes == code)) for code, route in enumerate(ROUTES)}
        row: dict[str, Any] = {
            "scenario": scenario,
            **self.scenarios[scenario],
            "method": self.methods[method],
        }
        row |= {"replicates": len(routes), "failed": counts["failed"]}
        if counts["accept"] + counts["reject"]:
            cell = {
                "n_samples": cell["n_samples"],
                "rejection_rate": routes == ROUTES.index("reject"),
            }
        if counts["advice"] + counts["optimized"] + counts["empirical"] + counts["uncertified"]:
            row["routes"] = ", ".join(f"{route} {k}" for route, k in counts.items() if k)
        for name, values in cell.items():
            row[name], row[f"{name}_se"] = _mean_and_error(values, routes)
        return row

    def to_pandas(self) -> Any:
        """A frame, with the methods' names and the scenarios' parameters."""
        import pandas as pd

        frame = pd.DataFrame({name: self[name] for name in self.columns if name != "route"})
        frame["method"] = pd.Categorical.from_codes(frame["method"], self.methods)
        frame["route"] = pd.Categorical.from_codes(self._columns["route"].ravel(), ROUTES)
        for name, values in pd.DataFrame(self.scenarios).items():
            frame[f"scenario_{name}" if name in frame else name] = values.array.take(
                self["scenario"]
            )
        return frame

    def __repr__(self) -> str:
        return "Table({} scenarios x {} methods x {:,} replicates, {:,} failed)".format(
            *self.shape, self.n_failed
        )


def _mean_and_error(values: Array, routes: Array) -> tuple[float, float]:
    """In bounded pieces, so that summarising needs no memory to speak of."""
    pieces = [slice(start, start + 2**20) for start in range(0, len(values), 2**20)]
    n = int(np.count_nonzero(routes != FAILED))
    total = sum(values[piece][routes[piece] != FAILED].sum(dtype=float) for piece in pieces)
    mean = float(total) / n if n else math.nan
    if n < 2 or not math.isfinite(mean):
        return mean, math.nan
    squares = sum(
        np.square(values[piece][routes[piece] != FAILED] - mean).sum() for piece in pieces
    )
    return mean, math.sqrt(squares / (n - 1) / n)
