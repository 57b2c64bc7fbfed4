"""What every method of a study has."""

from __future__ import annotations

from collections.abc import Sequence

from gaussadvice._base.types import Data
from gaussadvice._model.gaussian import Gaussian
from gaussadvice.study.draw import Draw, check_rows
from gaussadvice.study.scenarios import Scenario


class Method:
    """The base of every method. A subclass gives a `name`, and defines `__call__(draw)`.

    That returns a distribution, a result, a vector for the mean, or a tester's decision. `Custom`
    makes a method of a function, with no subclass. To read `draw.rows`, also define
    `needs_rows(scenario)` to return True.

    Attributes
    ----------
    name : str
        What tables and checkpoints call it.
    least_n : int
        The fewest rows that it works with. 0 for a method that draws its own samples.
    gaussian_only : bool
        Whether binary scenarios are refused.
    version : str or None
        If set, a checkpoint goes by this and not by the method's code.

    Examples
    --------
    >>> from gaussadvice import study
    >>> class Trusting(study.Method):
    ...     name = "the advice"
    ...     def __call__(self, draw):
    ...         return draw.advice
    >>> scenario = study.sparse_shift(d=10, s=1, q=3, n=5)
    >>> study.run(scenario, Trusting(), replicates=2)["l2_error"]
    array([3., 3.])
    """

    name: str
    least_n = 1
    gaussian_only = False
    version: str | None = None

    def __call__(self, draw: Draw) -> Data:
        raise NotImplementedError

    def needs_rows(self, scenario: Scenario) -> bool:
        """Whether the method reads `draw.rows`. If none does, a study draws only moments.

        :meta private:
        """
        return False

    def uses_spread(self, scenario: Scenario) -> bool:
        """Whether it may read more of a Gaussian sample than its mean.

        :meta private:
        """
        return isinstance(scenario.truth, Gaussian)

    def check(self, scenarios: Sequence[Scenario]) -> None:
        """Refuses what would make every replicate fail.

        :meta private:
        """
        for index, scenario in enumerate(scenarios):
            if (scenario.n or 0) < self.least_n:
                raise ValueError(
                    f"{self} needs n >= {self.least_n}, but scenario {index} has n={scenario.n}"
                )
            if self.gaussian_only and not isinstance(scenario.truth, Gaussian):
                raise TypeError(f"{self} is for Gaussians, and scenario {index} is binary")
            if self.needs_rows(scenario):
                check_rows(scenario)

    @property
    def is_built_in(self) -> bool:
        """Whether it runs only this package's code, so that its name says all about it."""
        return type(self).__module__ == "gaussadvice.study.methods.estimators"

    def __repr__(self) -> str:
        return self.name
