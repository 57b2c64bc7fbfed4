"""At large sizes each call keeps to the memory that the docs state, or is refused at once."""

import re
import sys
from pathlib import Path

import pytest

import memory

PAGE = (Path(__file__).parent.parent / "docs" / "data.md").read_text("utf-8")
STATED = {
    name: tuple(map(int, parts))
    for names, *parts in re.findall(
        r"^\| (`.*`) \| (\d+) \| (\d+) \| (\d+) \|$", PAGE, re.MULTILINE
    )
    for name in re.findall(r"`(.*?)`", names)
}
MATRICES_FOR_DENSE_ADVICE = 10
WITHOUT_MATRICES_IF_WIDE = ("estimate_gaussian", "certify_gaussian", "find_discrepancies")
COPIES_OF_WIDE_ROWS = 10
MEGABYTES_TO_REFUSE = 50


def allowance(name, shape):
    fixed, vectors, matrices = STATED[name.removesuffix(", exact")]
    if shape == "correlated":
        matrices += MATRICES_FOR_DENSE_ADVICE
    n, d = memory.SHAPES[shape]
    if shape in ("flat", "wide") and name.removesuffix(", exact") in WITHOUT_MATRICES_IF_WIDE:
        vectors, matrices = COPIES_OF_WIDE_ROWS * n, 0
    return fixed + 8e-6 * (vectors * d + matrices * d * d)


def test_every_stated_call_is_measured():
    assert set(STATED) == {name.removesuffix(", exact") for name in memory.CALLS}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("shape", memory.SHAPES)
def test_calls_keep_to_the_stated_memory(shape):
    faults = []
    for name, (megabytes, end) in memory.uses_at(shape).items():
        may_refuse = shape in ("flat", "wide") and STATED[name.removesuffix(", exact")][2] > 0
        most = {"done": allowance(name, shape), "refused": MEGABYTES_TO_REFUSE * may_refuse}
        if not megabytes < most.get(end, 0):
            faults.append(f"{name}: {end} at {megabytes:.0f} MB")
    assert not faults
