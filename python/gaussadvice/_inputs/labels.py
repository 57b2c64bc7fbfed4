"""Column labels: matching one set with another, and putting them on results."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from numbers import Real
from typing import Any, NoReturn, SupportsInt

import numpy as np

from gaussadvice._base.types import Array, Labels

ROW_NAME_COLUMNS = ("", "Unnamed: 0", "__index_level_0__")
"""What Polars, pandas and Arrow call a frame's index when they read it back as a column."""
_NO_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__|_duplicated_\d+")
_SEPARATORS = frozenset(";\t")
_MOST_SHOWN = 5


def unique(labels: Labels, what: str) -> Labels:
    """The labels, once it is known that none is repeated."""
    if labels is None or getattr(labels, "is_unique", False):
        return labels
    for label, count in Counter(as_list(labels)).items():
        if count > 1:
            raise ValueError(f"{what}: the label {label!r} is repeated")
    return labels


def require_sound_header(labels: Labels, what: str) -> None:
    """Refuses labels that only a misread file would have."""
    if labels is None:
        return
    if len(labels) == 0:
        raise ValueError(f"{what}: there are no columns; was a file read with the wrong separator?")
    if len(labels) == 1 and isinstance(labels[0], str) and _SEPARATORS & set(labels[0]):
        raise ValueError(
            f"{what}: the only column is named {labels[0]!r:.80}, as when a file is read with the "
            "wrong separator; read it again, or rename the column"
        )
    for label in (labels[0], labels[-1]):
        if isinstance(label, str) and _NO_NAME.fullmatch(label):
            raise ValueError(
                f"{what}: column {label!r} has no name, as when a frame's index is saved with it "
                "or each line ends in a separator; drop it, or name it if it is data"
            )


def given_labels(labels: Labels, dimension: int) -> Labels:
    """Labels that a user passed by themselves: a pandas Index, or any sequence of names."""
    if labels is None:
        return None
    if not hasattr(labels, "nlevels"):
        labels = tuple(labels.tolist() if hasattr(labels, "tolist") else labels)
    if len(labels) != dimension:
        raise ValueError(f"there are {len(labels)} labels for {dimension} columns")
    return unique(labels, "labels")


def either(first: Labels, second: Labels) -> Labels:
    """The first labels if there are any, and otherwise the second."""
    return second if first is None else first


def alignment(found: Labels, wanted: Labels, what: str) -> "Array | None":
    """Where each wanted label is among those found; None if nothing needs to move.

    A number or a date matches its own text, since a file's header comes back as text.
    """
    if found is None or wanted is None or found is wanted:
        return None
    found, wanted = as_list(found), as_list(wanted)
    if found == wanted:
        return None
    if any(
        label is None or (isinstance(label, float) and math.isnan(label))
        for label in set(found) - set(wanted)
    ):
        raise ValueError(f"{what}: a label is blank, as that of an empty line is; drop that line")
    positions = _positions(unique(found, what), wanted)
    if None in positions or len(found) != len(wanted):
        _refuse_mismatch(found, wanted, positions, what)
    return None if positions == list(range(len(found))) else np.array(positions)


def are_the_same(found: Labels, wanted: Labels) -> bool:
    """Whether two sets of labels can be aligned."""
    return len(found) == len(wanted) and None not in _positions(as_list(found), as_list(wanted))


def _positions(found: list[Hashable], wanted: list[Hashable]) -> list[int | None]:
    unused = {label: i for i, label in enumerate(found)}
    positions = [unused.pop(label, None) for label in wanted]
    spare = {(isinstance(label, str), _value_of(label)): i for label, i in unused.items()}
    for at, label in enumerate(wanted):
        if positions[at] is None:
            positions[at] = spare.pop((not isinstance(label, str), _value_of(label)), None)
    return positions


def _value_of(label: Hashable) -> Hashable:
    """What a label and its text have in common."""
    if isinstance(label, Real):
        return label
    text = str(label)
    for parse in (int, float, datetime.datetime.fromisoformat):
        with suppress(ValueError):
            return parse(text)
    return text


def _refuse_mismatch(
    found: list[Hashable], wanted: list[Hashable], positions: list[int | None], what: str
) -> NoReturn:
    missing = [label for label, at in zip(wanted, positions, strict=True) if at is None]
    used = set(positions)
    extra = [label for at, label in enumerate(found) if at not in used]
    faults = []
    if missing:
        faults.append(f"the labels {_some(missing)} are missing")
    if extra:
        faults.append(f"the labels {_some(extra)} are unexpected")
    raise ValueError(f"{what}: {', and '.join(faults)}{_likely_cause(missing, extra)}")


def _likely_cause(missing: list[Hashable], extra: list[Hashable]) -> str:
    alike = {_folded(label): label for label in extra}
    for label in missing:
        if (twin := alike.get(_folded(label))) is not None:
            return f"; {twin!r} and {label!r} differ only in case or spaces, so rename one"
    if len(extra) == 1 < len(missing) and all(str(label) in str(extra[0]) for label in missing):
        return "; they are all in one label, so the file was read with the wrong separator"
    for label in extra:
        if label in ROW_NAME_COLUMNS:
            return f"; {label!r} may be a frame's index, so drop that column"
        if re.fullmatch(r"_\d+", str(label)):
            return "; a named tuple loses names that are not identifiers, so pass the frame itself"
    return ""


def _folded(label: Hashable) -> str:
    visible = (letter for letter in str(label).casefold() if letter.isprintable())
    return "".join(visible).replace(" ", "")


def name_of(labels: Labels, column: SupportsInt) -> Any:
    """A column's label, or its number if there are no labels."""
    at = int(column)
    return at if labels is None else as_list(labels[at : at + 1])[0]


def labelled(values: Array, labels: Labels) -> Any:
    """A Series or a square frame if the labels came from pandas, and otherwise the array."""
    if labels is None or isinstance(labels, tuple):
        return values
    import pandas as pd

    if values.ndim == 1:
        return pd.Series(values, index=labels)
    return pd.DataFrame(values, index=labels, columns=labels)


def labelled_rows(rows: Array, labels: Labels) -> Any:
    """A frame if the labels came from pandas, and otherwise the array."""
    if labels is None or isinstance(labels, tuple):
        return rows
    import pandas as pd

    return pd.DataFrame(rows, columns=labels, copy=False)


def as_list(labels: Labels) -> list[Hashable]:
    """The labels as Python's own objects."""
    return list(labels) if isinstance(labels, tuple | list) else labels.tolist()


def _some(labels: list[Hashable]) -> str:
    rest = len(labels) - _MOST_SHOWN
    return repr(labels[:_MOST_SHOWN]) + (f" and {rest} more" if rest > 0 else "")
