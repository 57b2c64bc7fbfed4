"""The user's own functions as methods."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature
from typing import TypeAlias

from gaussadvice._base.types import Data
from gaussadvice.study.draw import Draw
from gaussadvice.study.methods.base import Method
from gaussadvice.study.names import call_name
from gaussadvice.study.scenarios import Scenario


class Custom(Method):
    """Your own function of a `Draw`. Unlike one of `(rows, advice)`, it can avoid drawing rows.

    Parameters
    ----------
    function : callable
        `function(draw)` returns a distribution, a result, a vector for the mean, or a tester's
        decision. It must take any randomness from `draw.rng`.
    name : str, optional
        By default, the function's.
    needs_rows : bool
        Whether it reads `draw.rows`.
    version : str, optional
        If given, a checkpoint keeps its results until this changes, whatever happens to its code.

    Examples
    --------
    >>> from gaussadvice import study
    >>> def threshold(draw):
    ...     return draw.mean * (abs(draw.mean) > 3 / draw.n**0.5)
    >>> scenario = study.sparse_shift(d=100, s=2, q=6, n=50)
    >>> table = study.run(scenario, [study.Empirical(), study.Custom(threshold)], replicates=100)
    >>> table.summary()["l2_error"].round(1)
    array([1.4, 0.3])
    """

    least_n = 0

    def __init__(
        self,
        function: Callable[[Draw], Data],
        *,
        name: str | None = None,
        needs_rows: bool = False,
        version: str | None = None,
    ) -> None:
        _require_arguments(function, "Custom's function", "draw")
        self.function = function
        self.name = name or call_name(function, {})
        self.version = version
        self._needs_rows = needs_rows

    def __call__(self, draw: Draw) -> Data:
        return self.function(draw)

    def needs_rows(self, scenario: Scenario) -> bool:
        """:meta private:"""
        return self._needs_rows


class _OfRows(Method):
    """A plain function, which is given (rows, advice) as `estimate_mean` is."""

    def __init__(self, function: Callable[[Data, Data], Data]) -> None:
        _require_arguments(function, "a function used as a method", "rows", "advice")
        self.function = function
        self.name = call_name(function, {})

    def __call__(self, draw: Draw) -> Data:
        return self.function(draw.rows, draw.advice)

    def needs_rows(self, scenario: Scenario) -> bool:
        return True


MethodLike: TypeAlias = Method | Callable[[Data, Data], Data]


def as_method(given: MethodLike) -> Method:
    if isinstance(given, Method):
        return given
    if not callable(given) or isinstance(given, type):
        raise TypeError(
            f"a method is an instance such as Empirical(), or a function; not {given!r}"
        )
    return _OfRows(given)


def _require_arguments(function: Callable[..., object], what: str, *names: str) -> None:
    try:
        signature(function).bind(*names)
    except TypeError as error:
        raise TypeError(f"{what} takes ({', '.join(names)}): {error}") from None
    except ValueError:  # Some compiled functions do not say what they take.
        pass
