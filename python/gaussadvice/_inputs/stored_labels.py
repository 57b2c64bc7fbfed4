"""Column labels as they are stored: in JSON, which runs no code when opened, or in a pickle."""

import datetime
from typing import Any

import numpy as np

from gaussadvice._base.types import Labels


def labels_to_json(labels: Labels) -> dict[str, Any]:
    """Plain lists, text and numbers. Refuses a label that has no such form."""
    if isinstance(labels, tuple):
        return {"values": [_encode(label) for label in labels]}
    return {"values": [_encode(label) for label in labels], "names": _encode(tuple(labels.names))}


def labels_from_json(stored: dict[str, Any]) -> Labels:
    """The labels that `labels_to_json` was given."""
    values = [_decode(label) for label in stored["values"]]
    if "names" not in stored:
        return tuple(values)
    import pandas as pd

    return pd.Index(values).set_names(list(_decode(stored["names"])))


def _encode(label: Any) -> Any:
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    kind = type(label).__name__
    if label is None or isinstance(label, str | int | float):
        return label
    if isinstance(label, tuple):
        return ["tuple", *map(_encode, label)]
    if kind == "Timestamp":
        return [kind, label.isoformat(), label.tz and str(label.tz)]
    if kind == "Timedelta":
        return [kind, label.isoformat()]
    if kind == "Period":
        return [kind, str(label), label.freqstr]
    if kind == "Interval":
        return [kind, _encode(label.left), _encode(label.right), label.closed]
    if type(label) in (datetime.date, datetime.time, datetime.datetime):
        return [kind, label.isoformat()]
    raise TypeError(f"the column label {label!r} cannot be saved; use text, numbers or dates")


def _decode(stored: Any) -> Any:
    if not isinstance(stored, list):
        return stored
    kind, parts = stored[0], [_decode(part) for part in stored[1:]]
    if kind == "tuple":
        return tuple(parts)
    if kind in ("date", "time", "datetime"):
        return getattr(datetime, kind).fromisoformat(*parts)
    import pandas as pd

    if kind == "Timestamp":
        return pd.Timestamp(parts[0]).tz_convert(parts[1]) if parts[1] else pd.Timestamp(parts[0])
    return {"Timedelta": pd.Timedelta, "Period": pd.Period, "Interval": pd.Interval}[kind](*parts)


def labels_to_pickle(labels: Labels) -> Labels:
    """Labels that open without pyarrow, in which pandas keeps text if it is installed."""
    if labels is None or isinstance(labels, tuple):
        return labels
    import pandas as pd

    if isinstance(labels, pd.MultiIndex):
        return labels.set_levels([labels_to_pickle(level) for level in labels.levels])
    may_hold_arrow = pd.StringDtype | pd.ArrowDtype | pd.CategoricalDtype
    return labels.astype(object) if isinstance(labels.dtype, may_hold_arrow) else labels


def labels_from_pickle(labels: Labels) -> Labels:
    """Gives text the type that pandas would choose for it here."""
    if labels is None or isinstance(labels, tuple):
        return labels
    if labels.nlevels > 1:
        return labels.set_levels([level.infer_objects() for level in labels.levels])
    return labels.infer_objects()
