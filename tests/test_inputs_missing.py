"""Missing cells, for the readers that are asked to let them through."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from gaussadvice._inputs.dask import summarise_in_place
from gaussadvice._inputs.rows import as_table

ROWS = np.array([[1, 2, 3], [4, np.nan, 6], [7, 8, 9], [np.nan, 0, 1]])
MASKED = np.ma.array(np.nan_to_num(ROWS, nan=-999).astype(int), mask=np.isnan(ROWS))
FORMS = {
    "NaN": lambda: ROWS,
    "None": MASKED.tolist,
    "masked": lambda: MASKED,
    "masked rows": lambda: [ROWS[0], *MASKED[1:]],
    "sparse": lambda: sparse.csr_array(ROWS),
    "nullable": lambda: pd.DataFrame(ROWS).astype("Int64"),
    "objects": lambda: pd.DataFrame(ROWS).astype("Int64").astype(object),
    "polars": lambda: pl.DataFrame(MASKED.tolist(), orient="row"),
    "iterator": lambda: iter(MASKED),
    "dask": lambda: da.from_array(MASKED, chunks=2),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_missing_cells_come_through_as_nan(form):
    table = as_table(form(), missing=True)
    assert table.incomplete
    assert_array_equal(table.dense(), ROWS)
    counts = summarise_in_place(form(), lambda part: np.isnan(part.dense()).sum(), missing=True)
    assert counts == 2


def test_infinities_are_still_refused():
    assert not as_table(np.eye(3), missing=True).incomplete
    with pytest.raises(ValueError, match="row 2, column 1 is infinite"):
        as_table(np.where(ROWS == 8, np.inf, ROWS), missing=True)
