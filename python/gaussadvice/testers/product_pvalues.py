"""Identity and closeness of binary products, as p-values for fixed data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size
from gaussadvice._base.options import random_key, whole_number
from gaussadvice._base.types import Data, Labels, Seed
from gaussadvice._inputs.rows import summarise
from gaussadvice._model.counts import Counts
from gaussadvice._model.product import as_product


@dataclass(frozen=True)
class Significance:
    pvalue: float
    """Valid at any number of rows. Unless it is 0, it is at least 1 / (resamples + 1)."""
    resamples: int


def product_identity_test(
    rows: Data, q: Any, *, resamples: int = 999, rng: Seed = None
) -> Significance:
    """Did these binary rows come from the `BinaryProduct` q? It is 0 if q forbids one of them."""
    null, resamples = as_product(q), _checked(resamples)
    counts = _counted(rows, null.dimension, null.labels)
    if is_impossible(counts, null._p):
        return Significance(0.0, resamples)
    pvalue = _core.identity_pvalue(random_key(rng), counts.n, counts._ones, null._p, resamples)
    return Significance(pvalue, resamples)


def product_closeness_test(
    rows_a: Data, rows_b: Data, *, resamples: int = 999, rng: Seed = None
) -> Significance:
    """Did two sets of binary rows come from one product distribution? Their sizes may differ."""
    resamples, first = _checked(resamples), _counted(rows_a)
    both = first + _counted(rows_b, len(first._ones), first.labels)
    pvalue = _core.closeness_pvalue(
        random_key(rng), first.n, first._ones, both.n, both._ones, resamples
    )
    return Significance(pvalue, resamples)


def is_impossible(counts: Counts, q: Any) -> bool:
    return bool((counts._ones[q == 0] > 0).any() or (counts._ones[q == 1] < counts.n).any())


def _counted(rows: Data, dimension: int | None = None, labels: Labels = None) -> Counts:
    """The tests need only counts, so `Counts` serve as well as rows."""
    if not isinstance(rows, Counts):
        return summarise(rows, Counts._of, dimension, labels)
    return rows if dimension is None else Counts(0, np.zeros(dimension, int), labels) + rows


def _checked(resamples: int) -> int:
    check_size(f"{resamples} resamples", 512 * whole_number("resamples", resamples))
    return int(resamples)
