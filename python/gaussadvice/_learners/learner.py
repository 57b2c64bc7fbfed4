"""Learners that are told rows, in their own time."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any, ClassVar, Generic, TypeVar

from gaussadvice._base.options import accuracy, fraction, optional_flag, whole_number
from gaussadvice._base.types import Advices, Path, Rows
from gaussadvice._fits.fit import as_advices
from gaussadvice._inputs.layout import laid_out
from gaussadvice._inputs.rows import Table, as_tables, is_empty
from gaussadvice._learners import storage
from gaussadvice._learners.campaign import Campaign, Engine
from gaussadvice._learners.problem import Kind, Problem
from gaussadvice._learners.report import forecast_of, result_of
from gaussadvice._learners.targets import TARGETS, UserFit
from gaussadvice._model.distances import Distribution
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.product import BinaryProduct
from gaussadvice.results import Forecast, Learned

D = TypeVar("D", bound=Distribution)


class Learner(Generic[D]):
    """Asks for rows, is told them, and says when it has enough.

    The outcome depends only on the sequence of rows: not on how they are cut into chunks, nor on
    when the learner is saved and loaded.

    Parameters
    ----------
    advice : distribution or list of them, optional
        Earlier estimates, which may be wrong.
    epsilon : float, optional
        The total variation to reach. It may be left out if there is a budget.
    delta : float
        The chance that a bound is wrong.
    exact : bool, optional
        By default the rows may come from any stationary source, and the guarantee is a large-sample
        one. If true they must be independent draws from the ideal model, and it is proved.
    budget : int, optional
        The most rows to ask for.
    fit : callable, optional
        Your own estimator, `fit(statistics, advice)`. It gets `Moments` or `Counts`, and returns a
        distribution. A bad one costs samples, never the guarantee.
    dimension : int, optional
        With no advice, the number of columns, so that the first `ask` and `forecast` can be sized.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> rng = np.random.default_rng(0)
    >>> learner = ga.MeanLearner(ga.Gaussian(np.ones(500)), epsilon=0.1)
    >>> while not learner.done:
    ...     learner.tell(rng.exponential(size=(learner.ask(), 500)))
    >>> learner.result().certified
    True
    """

    kind: ClassVar[Kind]

    def __init__(
        self,
        advice: Advices = None,
        *,
        epsilon: float | None = None,
        delta: float = 0.05,
        exact: bool | None = None,
        budget: int | None = None,
        fit: UserFit | None = None,
        dimension: int | None = None,
    ) -> None:
        if epsilon is None and budget is None:
            raise TypeError("give epsilon, the total variation to reach, or a budget of rows")
        problem = Problem(
            kind=self.kind,
            epsilon=None if epsilon is None else accuracy("epsilon", epsilon),
            delta=fraction("delta", delta),
            advices=as_advices(advice, TARGETS[self.kind].convert),
            exact=bool(optional_flag("exact", exact)),
            fit_name=_name_of(fit),
        )
        labels = None
        if dimension is not None:
            dimension = whole_number("dimension", dimension)
        if problem.advices:
            first = problem.advices[0]
            if dimension not in (None, first.dimension):
                raise ValueError(f"dimension is {dimension}, but the advice has {first.dimension}")
            dimension, labels = first.dimension, first.labels
        self.engine = Engine(Campaign(problem, _checked(budget), dimension, labels), fit)

    @property
    def n_samples(self) -> int:
        """The rows told so far, up to the one at which it was done."""
        return self.engine.n

    @property
    def done(self) -> bool:
        """Whether it reached epsilon, spent its budget, or found that no bound can be trusted."""
        self.engine.settle()
        return self.engine.is_done

    def ask(self) -> int:
        """Say how many rows to draw next.

        Returns
        -------
        int
            How many more it needs before it could be done; 0 if it is.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> learner = ga.MeanLearner(ga.Gaussian([0.0, 0.0]), epsilon=0.1)
        >>> learner.ask()
        96
        """
        return 0 if self.done else self.engine.next_stop(to_look=True) - self.engine.n

    def tell(self, rows: Rows | Iterator[Rows]) -> None:
        """Give it the next rows: any number, more or fewer than it asked for.

        Parameters
        ----------
        rows : array, frame or iterator of chunks
            In the order in which they were drawn. Any beyond those that it needs are ignored.

        Raises
        ------
        ValueError
            If a value cannot be used. The message names its row, counted from the first ever told,
            and the learner is unchanged.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> learner = ga.MeanLearner(ga.Gaussian([0.0, 0.0]), epsilon=0.1)
        >>> learner.tell([[0.3, -1.2], [0.5, 0.1]])
        >>> learner.n_samples
        2
        """
        campaign, n = self.engine.campaign, self.engine.n
        if hasattr(rows, "__next__"):  # All of it is checked before any is taken.
            tables = [t.copy() for t in as_tables(rows, campaign.dimension, campaign.labels, n)]
        elif is_empty(rows):
            tables = []
        else:
            tables = [laid_out(rows, campaign.dimension, campaign.labels, n, is_piece=True)]
        self.tell_tables(*tables)

    def tell_tables(self, *tables: Table) -> None:
        """`tell`, for rows that are laid out already.

        :meta private:
        """
        for table in tables:
            TARGETS[self.kind].check(table)
        for table in tables:
            if len(table) and not self.engine.is_done:
                self.engine.tell(table)

    def result(self) -> Learned[D]:
        """Give the best estimate so far, with the bound that it has reached.

        Returns
        -------
        Learned
            Before `done`, its bound holds for a number of rows that was chosen without looking
            at the bound.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> learner = ga.MeanLearner(ga.Gaussian([0.0, 0.0]), epsilon=0.1)
        >>> learner.tell(ga.Gaussian([0.0, 0.0]).sample(50, rng=0))
        >>> result = learner.result()
        >>> result.n_samples, result.certified
        (50, False)
        """
        return result_of(self.engine)

    def forecast(self) -> Forecast:
        """Say how many more rows it will want in all.

        Returns
        -------
        Forecast
            The likely number, `expected`, and the most, `at_most`, by what is known of the noise.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> learner = ga.MeanLearner(ga.Gaussian([0.0, 0.0]), epsilon=0.1)
        >>> forecast = learner.forecast()
        >>> 0 < forecast.expected <= forecast.at_most
        True
        """
        self.engine.settle()
        return forecast_of(self.engine)

    def save(self, path: Path) -> None:
        """Write the learner to a file that `load_learner` opens.

        Parameters
        ----------
        path : str or path
            A file that is there already is replaced whole, or not at all.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> import os, tempfile
        >>> learner = ga.MeanLearner(ga.Gaussian([0.0, 0.0]), epsilon=0.1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     learner.save(os.path.join(folder, "learner.npz"))
        ...     os.listdir(folder)
        ['learner.npz']
        """
        storage.save(self.engine.campaign, path)

    def __reduce__(self) -> tuple[object, ...]:
        file = io.BytesIO()
        storage.write(self.engine.campaign, file)
        return _from_bytes, (file.getvalue(), self.engine.user_fit)

    def __repr__(self) -> str:
        state = "done" if self.engine.is_done else "not done"
        return f"{type(self).__name__}({self.n_samples:,} rows, {state})"


def _described(summary: str) -> str:
    return "\n".join([summary, *(Learner.__doc__ or "").splitlines()[1:]])


class MeanLearner(Learner[Gaussian]):
    __doc__ = _described(
        "Learns a mean, by the yardstick of the advice's covariance, as it is told rows."
    )
    kind = "mean"


class GaussianLearner(Learner[Gaussian]):
    __doc__ = _described("Learns a mean and a covariance, as it is told rows.")
    kind = "gaussian"


class ProductLearner(Learner[BinaryProduct]):
    __doc__ = _described("Learns the probability of each bit, as it is told rows.")
    kind = "product"


_CLASSES: dict[Kind, type[Learner[Any]]] = {
    "mean": MeanLearner,
    "gaussian": GaussianLearner,
    "product": ProductLearner,
}


def load_learner(
    path: Path, *, fit: UserFit | None = None, budget: int | None = None
) -> Learner[Any]:
    """Open a learner that `save` or `checkpoint=` wrote. This runs no code from the file.

    Parameters
    ----------
    path : str or path
        The file.
    fit : callable, optional
        The learner's `fit=`, if it had one: a file holds no code.
    budget : int, optional
        A new budget, counted from the first row.

    Returns
    -------
    MeanLearner, GaussianLearner or ProductLearner

    Raises
    ------
    ValueError
        If the file is damaged, or is not a learner's. It is left as it is.

    Examples
    --------
    >>> import os, tempfile, gaussadvice as ga
    >>> learner = ga.MeanLearner(epsilon=0.1)
    >>> learner.tell([[0.3, -1.2], [0.5, 0.1]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     learner.save(os.path.join(folder, "learner.npz"))
    ...     ga.load_learner(os.path.join(folder, "learner.npz"))
    MeanLearner(2 rows, not done)
    """
    campaign = storage.load(path)
    if (campaign.problem.fit_name is None) != (fit is None):
        had = f"fit={campaign.problem.fit_name}; pass it again" if fit is None else "no fit="
        raise ValueError(f"the learner in {str(path)!r} had {had}")
    campaign.budget = _checked(budget) or campaign.budget
    return resumed(campaign, fit)


def resumed(campaign: Campaign, fit: UserFit | None) -> Learner[Any]:
    learner = object.__new__(_CLASSES[campaign.problem.kind])
    learner.engine = Engine(campaign, fit)
    return learner


def _from_bytes(saved: bytes, fit: UserFit | None) -> Learner[Any]:
    return resumed(storage.read(io.BytesIO(saved)), fit)


def _checked(budget: int | None) -> int | None:
    return None if budget is None else whole_number("budget", budget)


def _name_of(fit: UserFit | None) -> str | None:
    if fit is not None and not callable(fit):
        raise TypeError(f"fit must be a function of (statistics, advice), not {fit!r}")
    return None if fit is None else getattr(fit, "__name__", type(fit).__name__)
