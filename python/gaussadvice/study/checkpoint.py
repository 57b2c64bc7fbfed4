"""Finished batches on disk. docs/studies.md describes the format."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import astuple
from typing import Any

import numpy as np

from gaussadvice._model.gaussian import Gaussian
from gaussadvice.study.scenarios import Scenario
from gaussadvice.study.table import Batch, Failure, Table, column_types

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"gadv")
Path = str | os.PathLike[str]


def fingerprint(scenario: Scenario) -> str:
    digest = hashlib.sha256(repr((scenario.n, bool(scenario.known_covariance))).encode())
    for given in (scenario.truth, scenario.advice):
        for values in (given._mean, given._spread) if isinstance(given, Gaussian) else (given._p,):
            digest.update(repr(values.shape).encode() + values.astype("<f8").tobytes())
    return digest.hexdigest()


class Checkpoint:
    """An SQLite file, so that each batch is stored whole or not at all."""

    def __init__(self, path: Path, study: dict[str, Any] | None = None) -> None:
        """With a description of a `study`, starts the file or checks that it holds that study."""
        self._path = os.fspath(path)
        if study is None:
            os.stat(path)
        try:
            self._db = sqlite3.connect(path)
        except sqlite3.Error as error:
            raise OSError(f"cannot open the checkpoint {self._path}: {error}") from error
        try:
            self.study = self._open(None if study is None else json.dumps(study, default=str))
        except BaseException:
            self.close()
            raise

    def _open(self, description: str | None) -> dict[str, Any]:
        queries = (
            "PRAGMA application_id",
            "PRAGMA user_version",
            "SELECT count(*) FROM sqlite_master",
        )
        try:
            owner, version, tables = (self._db.execute(query).fetchone()[0] for query in queries)
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{self._path} is not a readable checkpoint: {error}") from error
        if description and not tables and not owner:
            with self._db:
                self._db.execute("BEGIN")
                self._db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                self._db.execute("CREATE TABLE study (description TEXT)")
                self._db.execute(
                    "CREATE TABLE batches (scenario, first, count, columns BLOB, failures TEXT)"
                )
                self._db.execute("INSERT INTO study VALUES (?)", (description,))
        elif owner != _APPLICATION_ID:
            raise ValueError(f"{self._path} is not a gaussadvice checkpoint")
        elif version > FORMAT_VERSION:
            raise ValueError(
                f"{self._path} has format version {version}; upgrade gaussadvice to read it"
            )
        stored: dict[str, Any] = json.loads(
            self._db.execute("SELECT description FROM study").fetchone()[0]
        )
        for name, value in json.loads(description or "{}").items():
            if json.dumps(stored[name]) != json.dumps(value):
                raise self.different_study(
                    f"its {name} differ" if name.endswith("s") else f"its {name} differs"
                )
        return stored

    def different_study(self, how: str) -> ValueError:
        return ValueError(f"the checkpoint {self._path} is from a different study: {how}")

    def add(self, batch: Batch) -> None:
        blob = b"".join(values.tobytes() for values in batch.columns.values())
        failures = json.dumps([astuple(failure) for failure in batch.failures])
        with self._db:
            self._db.execute(
                "INSERT INTO batches VALUES (?, ?, ?, ?, ?)",
                (batch.scenario, batch.first, batch.count, blob, failures),
            )

    def batches(self) -> Iterator[Batch]:
        methods = len(self.study["methods"])
        for scenario, first, count, blob, failures in self._db.execute("SELECT * FROM batches"):
            layout = np.dtype(
                [
                    (name, kind, (methods, count))
                    for name, kind in column_types(self.study["tv"]).items()
                ]
            )
            record = np.frombuffer(blob, layout)[0]
            columns = {name: record[name] for name in layout.names or ()}
            yield Batch(
                scenario, first, columns, [Failure(*fields) for fields in json.loads(failures)]
            )

    def close(self) -> None:
        self._db.close()


def empty_table(study: dict[str, Any]) -> Table:
    return Table(study["scenarios"], study["methods"], study["replicates"], study["tv"])


def gaps(table: Table, done: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    """The (scenario, first, count) spans of replicates that those done leave."""
    scenarios, _, replicates = table.shape
    reached, missing = [0] * scenarios, []
    for scenario, first, count in sorted(done + [(s, replicates, 0) for s in range(scenarios)]):
        if first > reached[scenario]:
            missing.append((scenario, reached[scenario], first - reached[scenario]))
        reached[scenario] = max(reached[scenario], first + count)
    return missing


def load(path: Path) -> Table:
    """The results of a finished study, from its checkpoint alone."""
    with closing(Checkpoint(path)) as checkpoint:
        table, done = empty_table(checkpoint.study), []
        for batch in checkpoint.batches():
            table._store(batch)
            done.append((batch.scenario, batch.first, batch.count))
    if missing := sum(count for _, _, count in gaps(table, done)):
        raise ValueError(f"{missing:,} replicates are missing; run the study again to resume it")
    return table
