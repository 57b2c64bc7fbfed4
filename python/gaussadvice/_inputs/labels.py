"""Column labels: reading them, aligning by them, and putting them on results."""

from collections import Counter
from typing import Any

import numpy as np

from gaussadvice._base.types import Array, Data, Labels


def is_pandas(data: Data) -> bool:
    return hasattr(data, "iloc")


def labels_of(data: Data, what: str) -> Labels:
    """The columns of a frame, or the index of a Series."""
    if is_pandas(data):
        return unique(data.axes[-1], what)
    return unique(tuple(data.columns), what) if hasattr(data, "columns") else None


def unique(labels: Labels, what: str) -> Labels:
    if not getattr(labels, "is_unique", False):
        counts: Counter[Any] = Counter(labels)
        repeated = [label for label, count in counts.items() if count > 1]
        if repeated:
            raise ValueError(f"{what}: the label {repeated[0]!r} is repeated")
    return labels


def either(first: Labels, second: Labels) -> Labels:
    return second if first is None else first


def alignment(found: Labels, wanted: Labels, what: str) -> "Array | None":
    """Where each wanted label is among those found; None if nothing needs to move."""
    if found is None or wanted is None or found is wanted:
        return None
    found, wanted = _as_list(found), _as_list(wanted)
    if found == wanted:
        return None
    position = {label: i for i, label in enumerate(found)}
    missing = [label for label in wanted if label not in position]
    if missing:
        raise ValueError(f"{what}: the labels {_some(missing)} are missing")
    if len(found) > len(wanted):
        known = set(wanted)
        extra = [label for label in found if label not in known]
        raise ValueError(f"{what}: the labels {_some(extra)} are unexpected")
    return np.array([position[label] for label in wanted])


def name_of(labels: Labels, column: Any) -> Any:
    return int(column) if labels is None else _as_list(labels[column : column + 1])[0]


def labelled(values: Array, labels: Labels) -> Any:
    """A Series or a square frame if the labels came from pandas, and otherwise the array."""
    if labels is None or isinstance(labels, tuple):
        return values
    import pandas as pd

    if values.ndim == 1:
        return pd.Series(values, index=labels)
    return pd.DataFrame(values, index=labels, columns=labels)


def labelled_rows(rows: Array, labels: Labels) -> Any:
    if labels is None or isinstance(labels, tuple):
        return rows
    import pandas as pd

    return pd.DataFrame(rows, columns=labels, copy=False)


def _as_list(labels: Labels) -> list[Any]:
    return list(labels) if isinstance(labels, tuple) else labels.tolist()


def _some(labels: list[Any]) -> str:
    return repr(labels[:5]) + (f" and {len(labels) - 5} more" if len(labels) > 5 else "")
