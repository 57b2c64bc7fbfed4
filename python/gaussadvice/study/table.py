"""A study's results, by column."""

import math
from typing import TYPE_CHECKING

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._inputs.arrays import frozen
from gaussadvice.study.batch import FAILED, PENDING, ROUTES, Failure, Results
from gaussadvice.study.summary import Row, Summary, renamed, summarise

if TYPE_CHECKING:
    import pandas

# Stored pickles and the docs name these as members of this module.
__all__ = ["ROUTES", "Failure", "Summary", "Table"]

_POSITIONS = ("scenario", "method", "replicate")


class Table:
    """What `run` and `load` return: a row for each scenario, method and replicate, in that order.

    Index it by a column's name, for a read-only array.

    - `scenario`, `method`, `replicate`: positions.
    - `l2_error`, `kl` and, if it was asked for, `tv`: the errors. They are NaN for a tester, and
      for a replicate that failed or is pending.
    - `n_samples`: the rows that the method drew or was given.
    - `route`: how the replicate ended, such as `fixed`, `advice`, `reject`, `failed` or `pending`.

    Parameters
    ----------
    scenarios, methods, results
        Supplied by `run` or `load`.

    Attributes
    ----------
    scenarios : list of dict
        The parameters of each scenario.
    methods : list of str
        The name of each method.
    shape : tuple of int
        The numbers of scenarios, methods and replicates. Any column can be reshaped to it.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=100, s=2, q=1, n=30)
    >>> table = study.run(scenario, [study.Empirical(), study.L1Ball(1)], replicates=50)
    >>> table
    Table(1 scenarios x 2 methods x 50 replicates, 0 failed)
    >>> plain, advised = table["kl"].reshape(table.shape)[0]
    >>> bool((advised < plain).all())
    True
    >>> len(table.summary()), len(table.to_pandas())
    (2, 100)
    """

    def __init__(self, scenarios: list[Row], methods: list[str], results: Results) -> None:
        self.scenarios = scenarios
        self.methods = methods
        self.shape = len(scenarios), len(methods), results.routes.shape[2]
        self._columns = results.columns
        self._failures = dict(results.failures)

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return [*_POSITIONS, *self._columns]

    @property
    def failures(self) -> list[Failure]:
        """The first 100 failures of each scenario and method. The column `route` marks them all."""
        return sorted(failure for kept in self._failures.values() for failure in kept)

    @property
    def n_failed(self) -> int:
        """The number of rows in which the method raised."""
        return int(np.count_nonzero(self._columns["route"] == FAILED))

    @property
    def n_pending(self) -> int:
        """The number of rows that have not been run. It is 0 for a finished study."""
        return int(np.count_nonzero(self._columns["route"] == PENDING))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            hint = "; pass tv=True to run" if name == "tv" else ""
            raise KeyError(f"{name!r} is not one of {self.columns}{hint}")
        if name in _POSITIONS:
            positions = np.indices(self.shape, sparse=True)[_POSITIONS.index(name)]
            values = np.broadcast_to(positions, self.shape)
        elif name == "route":
            values = np.array(ROUTES, object)[self._columns[name]]
        else:
            values = self._columns[name]
        return frozen(values.ravel())

    def summary(self) -> Summary:
        """Average over the replicates, leaving out those that failed or are pending.

        Returns
        -------
        Summary
            A row for each scenario and method.
        """
        rows, is_finished = [], not self.n_pending
        for scenario, method in np.ndindex(self.shape[:2]):
            columns = {name: values[scenario, method] for name, values in self._columns.items()}
            row: Row = {"scenario": scenario, **renamed(self.scenarios[scenario])}
            row |= {"method": self.methods[method], **summarise(columns)}
            if is_finished:
                del row["pending"]
            rows.append(row)
        return Summary(rows)

    def to_pandas(self) -> "pandas.DataFrame":
        """Convert to a frame.

        Returns
        -------
        pandas.DataFrame
            A copy, with the methods' names and a column for each parameter of the scenarios.
        """
        import pandas as pd

        frame = pd.DataFrame({name: self[name] for name in self.columns if name != "route"})
        frame["method"] = pd.Categorical.from_codes(frame["method"], self.methods)
        frame["route"] = pd.Categorical.from_codes(self._columns["route"].ravel().copy(), ROUTES)
        parameters = pd.DataFrame([renamed(scenario) for scenario in self.scenarios])
        for name, values in parameters.items():
            frame[name] = values.array.take(self["scenario"])
        return frame

    def __repr__(self) -> str:
        scenarios, methods, replicates = self.shape
        size = f"{scenarios} scenarios x {methods} methods x {replicates:,} replicates"
        pending = f", {self.n_pending:,} pending" if self.n_pending else ""
        return f"Table({size}, {self.n_failed:,} failed{pending})"
