"""Turn a stream's samples into statistics, and hand its rows to the checks of the model."""

from gaussadvice._checks.gaussian import GaussianChecks
from gaussadvice._checks.product import ProductChecks
from gaussadvice._inputs.rows import Table
from gaussadvice._model.counts import Counts
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._sampling.simulate import Simulation


class GaussianReader:
    """With a `known` covariance it reads means alone."""

    def __init__(self, known: Gaussian | None = None) -> None:
        self.known = known
        self._simulation: Simulation | None = None
        self._checks: GaussianChecks | None = None

    def simulate(self, simulation: Simulation, n: int) -> Moments:
        self._simulation = simulation
        return simulation.draw_moments(n, self.known is None)

    def read(self, table: Table) -> Moments:
        moments = Moments.from_table(table, self.known is None)
        self._checks = self._checks or GaussianChecks.starting_at(table, self.known)
        self._checks.read(table)
        return moments

    def contradiction(self, pool: Moments) -> str | None:
        if self._simulation and self.known:
            return self._simulation.contradiction(self.known)
        return self._checks.contradiction(pool) if self._checks else None


class ProductReader:
    """Counts the ones of binary rows."""

    def __init__(self) -> None:
        self._checks: ProductChecks | None = None

    def simulate(self, simulation: Simulation, n: int) -> Counts:
        return simulation.counts(n)

    def read(self, table: Table) -> Counts:
        counts = Counts.from_table(table)
        self._checks = self._checks or ProductChecks.starting_at(table)
        self._checks.read(table)
        return counts

    def contradiction(self, pool: Counts) -> str | None:
        return self._checks.contradiction(pool) if self._checks else None
