"""A learner's file: a NumPy archive of plain arrays, and one JSON tree that says what they are.

Only the classes named here can come out of a file, and they are built from data alone. Changing a
field of any of them changes the format: raise VERSION, migrate in `read`, and add a fixture.
"""

import dataclasses
import json
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any, TypeAlias

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array, Path
from gaussadvice._checks.first_rows import FirstRows
from gaussadvice._checks.gaussian import GaussianChecks
from gaussadvice._checks.independence import Independence
from gaussadvice._checks.product import ProductChecks
from gaussadvice._fits.fit import Correction, Fit
from gaussadvice._inputs.rows import Table
from gaussadvice._inputs.stored_labels import labels_from_json, labels_to_json
from gaussadvice._learners.campaign import Campaign
from gaussadvice._learners.exact.attempts import ScheduledAttempt, SequentialAttempt
from gaussadvice._learners.exact.procedure import ExactState, Trial
from gaussadvice._learners.ledger import Ledger
from gaussadvice._learners.problem import Claim, Problem, Verdict
from gaussadvice._learners.stationary.procedure import StationaryState
from gaussadvice._learners.stationary.stages import Candidate
from gaussadvice._model.batch_sums import BatchSums
from gaussadvice._model.counts import Counts
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.product import BinaryProduct
from gaussadvice._noise.noise import Noise
from gaussadvice._sampling.repeats import Provenance
from gaussadvice.results import Round

Json: TypeAlias = Any
"""What `json` writes and reads."""

FORMAT, VERSION = "gaussadvice learner", 1

_RECORDS: dict[str, type] = {
    cls.__name__: cls
    for cls in (
        Campaign,
        Problem,
        Ledger,
        Claim,
        Verdict,
        Round,
        Correction,
        Fit,
        BatchSums,
        Table,
        Provenance,
        ExactState,
        Trial,
        ScheduledAttempt,
        SequentialAttempt,
        StationaryState,
        Candidate,
        Noise,
        GaussianChecks,
        ProductChecks,
        FirstRows,
        Independence,
    )
}
# Other classes: what builds one, and which attribute gives each of its arguments.
_OBJECTS: dict[str, tuple[Callable[..., object], tuple[str, ...]]] = {
    "Gaussian": (
        Gaussian.from_arrays,
        ("location", "stored_spread", "labels", "rounding", "resolution"),
    ),
    "BinaryProduct": (BinaryProduct.unchecked, ("probabilities", "labels")),
    "Moments": (Moments.unchecked, ("n", "location", "scatter", "labels", "resolution")),
    "Counts": (Counts.unchecked, ("n", "tallies", "labels")),
    "ColumnProfile": (_core.ColumnProfile, ("state", "count")),
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError)


class _Writer:
    """An object that occurs twice is stored once, and so comes back as one."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.nodes: list[Json] = []
        self._places: dict[int, tuple[int, object]] = {}

    def encode(self, value: object, is_labels: bool = False) -> Json:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, tuple | list) and not is_labels:
            return {type(value).__name__: [self.encode(item) for item in value]}
        if id(value) not in self._places:
            node = {"labels": labels_to_json(value)} if is_labels else self._node(value)
            self._places[id(value)] = len(self.nodes), value
            self.nodes.append(node)
        return {"node": self._places[id(value)][0]}

    def _node(self, value: Any) -> Json:
        if isinstance(value, np.ndarray):
            name = f"array{len(self.arrays)}"
            self.arrays[name] = value
            return {"array": name}
        if isinstance(value, Table):
            value = Table(value.dense(), value.labels, value.first_row)
        kind = next(c.__name__ for c in type(value).__mro__ if c.__name__ in _RECORDS | _OBJECTS)
        if kind in _OBJECTS:
            names = _OBJECTS[kind][1]
        else:  # A field that is no argument is a cache.
            names = tuple(field.name for field in dataclasses.fields(value) if field.init)
        fields = {name: self.encode(getattr(value, name), name == "labels") for name in names}
        return {"class": kind, "fields": fields}


def write(campaign: Campaign, file: IO[bytes]) -> None:
    writer = _Writer()
    writer.encode(campaign)
    tree = json.dumps({"format": FORMAT, "version": VERSION, "nodes": writer.nodes})
    arrays: dict[str, Any] = {"tree": np.frombuffer(tree.encode(), np.uint8), **writer.arrays}
    np.savez(file, **arrays)


def read(file: IO[bytes]) -> Campaign:
    built: list[object] = []

    def decode(value: Json) -> object:
        if not isinstance(value, dict):
            return value
        if "node" in value:
            return built[value["node"]]
        if "tuple" in value:
            return tuple(map(decode, value["tuple"]))
        return list(map(decode, value["list"]))

    def build(node: Json) -> object:
        if "array" in node:
            return array(node["array"])
        if "labels" in node:
            return labels_from_json(node["labels"])
        fields = {name: decode(value) for name, value in node["fields"].items()}
        if node["class"] in _RECORDS:
            return _RECORDS[node["class"]](**fields)
        make, _ = _OBJECTS[node["class"]]
        return make(*fields.values())

    with zipfile.ZipFile(file) as archive:

        def array(name: str) -> Array:
            with archive.open(f"{name}.npy") as member:
                values: Array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # The checksum is compared at the end.
                return values

        tree = json.loads(array("tree").tobytes())
        if tree["format"] != FORMAT:
            raise ValueError("it has another format")
        if tree["version"] > VERSION:
            raise ValueError(f"its version, {tree['version']}, needs a later gaussadvice")
        for node in tree["nodes"]:
            built.append(build(node))
    if not isinstance(built[-1], Campaign):
        raise ValueError("it holds something else")
    return built[-1]


def save(campaign: Campaign, path: Path) -> None:
    """A crash leaves either the old file or the new one."""
    target = os.path.realpath(path)
    partial = f"{target}.partial"
    try:
        with open(partial, "wb") as file:
            write(campaign, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    finally:
        if os.path.exists(partial):
            os.remove(partial)


def load(path: Path) -> Campaign:
    with open(path, "rb") as file:
        try:
            return read(file)
        except (*_DAMAGE, OSError, RuntimeError, SyntaxError) as error:
            raise ValueError(
                f"{os.fspath(path)!r} is damaged, or is not a saved learner: {error}"
            ) from error
