"""Small pieces of an iterator are gathered into blocks, and nothing is lost or read ahead."""

import math
import traceback

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gaussadvice as ga
from gaussadvice._inputs import pieces, rows
from gaussadvice._sampling.rows import RowSource

ROWS = np.arange(600.0).reshape(200, 3)
FORMS = [
    list,
    lambda chunk: list(np.asfortranarray(chunk)),
    lambda chunk: chunk.tolist(),
    lambda chunk: [chunk],
    lambda chunk: [chunk.astype(np.float32), []],
    lambda chunk: list(chunk.astype(int)),
    lambda chunk: [sparse.csr_array(chunk)],
]


@given(st.lists(st.tuples(st.integers(0, 200), st.sampled_from(FORMS))), st.integers(1, 300))
def test_any_mixture_of_pieces_gives_the_rows_in_order(cuts, block_entries):
    chunks = np.split(ROWS, sorted(at for at, _ in cuts))
    forms = [list, *(form for _, form in cuts)]
    stream = (piece for form, chunk in zip(forms, chunks, strict=True) for piece in form(chunk))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "_BLOCK_ENTRIES", block_entries)
        tables = [table.copy() for table in rows.as_tables(stream)]
    assert_array_equal(np.concatenate([table.dense() for table in tables]), ROWS)
    assert [t.first_row for t in tables] == [t.dense()[0, 0] / 3 for t in tables]


def test_single_rows_come_as_one_block_even_from_one_buffer():
    def reusing():
        buffer = np.empty(3)
        for buffer[:] in ROWS:
            yield buffer

    (table,) = rows.as_tables(reusing())
    assert_array_equal(table.values, ROWS)


@pytest.mark.parametrize(("patience", "expected"), [(0, 1), (math.inf, 50)])
def test_a_source_reads_no_row_that_was_not_asked_for(patience, expected):
    stream = iter(ROWS)
    assert len(RowSource(stream, patience=patience).take(50)) == expected
    assert_array_equal(next(stream), ROWS[expected])


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_rows_drawn_before_an_error_are_given_first(error):
    def failing():
        yield from ROWS[:7]
        raise error

    source = RowSource(failing(), patience=math.inf)
    assert_array_equal(source.take(50).values, ROWS[:7])
    with pytest.raises(error) as caught:
        source.take(50)
    assert traceback.extract_tb(caught.tb)[-1].name == "failing"


def test_a_large_dask_array_is_read_a_slab_at_a_time(monkeypatch):
    monkeypatch.setattr(rows, "chunk_rows", lambda _: 5)
    monkeypatch.setattr(ga.limits, "max_bytes", ROWS.nbytes / 2)
    lazy = da.from_array(ROWS, chunks=(30, 2))
    assert_allclose(rows.summarise(lazy, ga.Moments.from_table).covariance, np.cov(ROWS.T))
    with pytest.raises(MemoryError, match="max_bytes"):
        rows.as_table(lazy)


def test_an_endless_iterator_is_not_collected_for_ever(monkeypatch):
    monkeypatch.setattr(ga.limits, "max_bytes", 1e6)
    with pytest.raises(MemoryError, match="rows of an iterator"):
        rows.as_table(ROWS for _ in iter(int, 1))
