"""The file that holds a study's finished work. docs/studies.md describes the format."""

import json
import os
import pathlib
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field

import numpy as np

from gaussadvice._base.types import Path
from gaussadvice.study.batch import Columns, Results, Strip, column_types
from gaussadvice.study.fingerprint import Fingerprint
from gaussadvice.study.summary import Row
from gaussadvice.study.table import Table

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"gadv")
_SCHEMA = (
    "CREATE TABLE series (id INTEGER PRIMARY KEY, scenario, method, fingerprint, with_rows)",
    "CREATE TABLE strips (series, first, count, columns BLOB, failures TEXT, checksum)",
    "CREATE INDEX strips_by_series ON strips (series)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_PATIENCE = 60_000
"""Milliseconds to wait for another program to let go of the file."""
_BRIEF_PATIENCE = 50
"""The same, when a run has other work to get on with."""


@dataclass
class Description:
    """Which study a file holds."""

    seed: int
    replicates: int
    tv: bool
    methods: list[str]
    scenarios: list[Row]
    distributions: list[str] = field(default_factory=list)
    """A digest of each scenario."""
    series: list[list[int]] = field(default_factory=list)
    """For each scenario and method, the series that holds its current results."""

    @property
    def method_keys(self) -> list[str]:
        """Unlike the names that a table shows, these stay the same when other methods are added."""
        names = [name.removesuffix(f" #{position}") for position, name in enumerate(self.methods)]
        return [f"{name} ({names[:position].count(name)})" for position, name in enumerate(names)]

    def no_results(self) -> Results:
        return Results((len(self.scenarios), len(self.methods), self.replicates), self.tv)


@dataclass
class Series:
    """The results of one version of a method on one scenario."""

    id: int
    scenario: int
    method: str
    fingerprint: "Fingerprint | None" = None
    """None if it came from format 1."""
    with_rows: bool = False
    """Whether the method's sample was worked out from rows, rather than drawn without them."""


class Checkpoint:
    """An SQLite file, so that each batch is stored whole or not at all."""

    def __init__(self, path: str, database: sqlite3.Connection) -> None:
        self.path = path
        self._database = database

    @contextmanager
    def transaction(self, *, writes: bool = False, patience: int = _PATIENCE) -> Iterator[None]:
        with _explained(self.path), self._database:
            self._database.execute(f"PRAGMA busy_timeout = {patience}")
            self._database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield

    def description(self) -> Description | None:
        """None if the file is new. Refuses a file that is not a sound checkpoint."""
        # SQLite would read the lost end of a last page as zeros.
        if os.path.getsize(self.path) % self._pragma("page_size"):
            raise _unreadable(self.path, "it does not end on a whole page")
        if self._is_new():
            return None
        if self._pragma("application_id") != _APPLICATION_ID:
            raise ValueError(f"{self.path} is not a gaussadvice checkpoint")
        if (version := self._pragma("user_version")) > FORMAT_VERSION:
            raise ValueError(
                f"{self.path} has format version {version}; upgrade gaussadvice to read it"
            )
        (text,) = self._database.execute("SELECT description FROM study").fetchone()
        return Description(**json.loads(text))

    def describe(self, study: Description) -> None:
        if self._is_new():
            self._database.execute("CREATE TABLE study (description TEXT)")
            self._create_tables()
        self._database.execute("DELETE FROM study")
        self._database.execute("INSERT INTO study VALUES (?)", [json.dumps(asdict(study))])

    @property
    def is_outdated(self) -> bool:
        return 0 < self._pragma("user_version") < FORMAT_VERSION

    def upgrade(self, study: Description) -> None:
        """From format 1, in which a row of `batches` held every method's results."""
        self._create_tables()
        methods = len(study.methods)
        for scenario in range(len(study.scenarios)):
            series = [
                Series(scenario * methods + m, scenario, name)
                for m, name in enumerate(study.method_keys)
            ]
            study.series.append([each.id for each in series])
            for each in series:
                self.record(each)
        for scenario, first, count, blob, text in self._database.execute("SELECT * FROM batches"):
            columns, failures = _columns_of(blob, (methods, count), study.tv), json.loads(text)
            for method in range(methods):
                own = {name: values[method] for name, values in columns.items()}
                messages = {at: message for _, by, at, message in failures if by == method}
                self._insert(
                    study.series[scenario][method], Strip(scenario, method, first, own, messages)
                )
        self._database.execute("DROP TABLE batches")
        self.describe(study)

    def series(self) -> list[Series]:
        """Newest first."""
        rows = (
            []
            if self._is_new()
            else self._database.execute("SELECT * FROM series ORDER BY id DESC")
        )
        return [
            Series(number, scenario, method, json.loads(text), bool(with_rows))
            for number, scenario, method, text, with_rows in rows
        ]

    def record(self, series: Series) -> None:
        text = json.dumps(series.fingerprint)
        row = series.id, series.scenario, series.method, text, series.with_rows
        self._database.execute("REPLACE INTO series VALUES (?, ?, ?, ?, ?)", row)

    def strips(self, series: int, scenario: int, method: int, tv: bool) -> Iterator[Strip]:
        """Newest first, so that a retry comes before the failure that it replaced."""
        query = "SELECT * FROM strips WHERE series = ? ORDER BY rowid DESC"
        for _, first, count, blob, failures, checksum in self._database.execute(query, [series]):
            if zlib.crc32(blob) != checksum:
                raise _unreadable(self.path, "some results do not match their checksum")
            columns = _columns_of(blob, (count,), tv)
            yield Strip(scenario, method, first, columns, dict(json.loads(failures)))

    def save(self, strips: list[tuple[int, Strip]], *, wait: bool) -> bool:
        """Takes (series, strip) pairs. Unless told to `wait`, it returns False, with nothing saved,
        if another program is reading the file."""
        try:
            with self.transaction(writes=True, patience=_PATIENCE if wait else _BRIEF_PATIENCE):
                for series, strip in strips:
                    self._insert(series, strip)
        except BlockingIOError:
            if wait:
                raise
            return False
        return True

    def in_memory(self) -> "Checkpoint":
        """A copy that can be changed without touching the file."""
        copy = sqlite3.connect(":memory:")
        self._database.backup(copy)
        return Checkpoint(self.path, copy)

    def close(self) -> None:
        self._database.close()

    def _insert(self, series: int, strip: Strip) -> None:
        blob = b"".join(values.tobytes() for values in strip.columns.values())
        failures = json.dumps(list(strip.messages.items()))
        row = series, strip.first, strip.count, blob, failures, zlib.crc32(blob)
        self._database.execute("INSERT INTO strips VALUES (?, ?, ?, ?, ?, ?)", row)

    def _create_tables(self) -> None:
        for statement in _SCHEMA:
            self._database.execute(statement)

    def _is_new(self) -> bool:
        return not self._pragma("schema_version") and not self._pragma("application_id")

    def _pragma(self, name: str) -> int:
        return self._database.execute(f"PRAGMA {name}").fetchone()[0]


@contextmanager
def open_for_run(path: Path) -> Iterator[Checkpoint]:
    """Only one run may hold a checkpoint. Anyone may read it meanwhile.

    The lock is SQLite's own, on a second file. It ends with its process, and is not passed on to
    forked workers.
    """
    name = os.fspath(path)
    lock_path = pathlib.Path(os.path.realpath(name) + "-lock")
    with ExitStack() as stack:
        with _explained(name):
            lock = stack.enter_context(closing(sqlite3.connect(lock_path, timeout=0)))
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
            stack.callback(lock_path.unlink, missing_ok=True)
            checkpoint = stack.enter_context(closing(_connect(name, "rwc")))
        yield checkpoint


def load(path: Path) -> Table:
    """Read a study's results from its checkpoint, even while the study runs.

    Parameters
    ----------
    path : str or path
        The `checkpoint` that was given to `run`. It is not changed.

    Returns
    -------
    Table
        Replicates that have not been run have the route `pending`, and `n_pending` counts them.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=10, s=1, q=1, n=5)
    >>> table = study.run(scenario, study.Empirical(), replicates=9, checkpoint="study.db")
    >>> study.load("study.db")
    Table(1 scenarios x 1 methods x 9 replicates, 0 failed)
    """
    os.stat(path)  # SQLite's own error would not say that the file is missing.
    with ExitStack() as stack:
        # Not read-only: SQLite may have to undo the last write of a run that was killed.
        checkpoint = stack.enter_context(closing(_connect(os.fspath(path), "rw")))
        stack.enter_context(checkpoint.transaction())
        study = checkpoint.description()
        if study is None:
            raise _unreadable(checkpoint.path, "it is empty")
        if checkpoint.is_outdated:
            checkpoint = stack.enter_context(closing(checkpoint.in_memory()))
            checkpoint.upgrade(study)
        results = study.no_results()
        for scenario, row in enumerate(study.series):
            for method, series in enumerate(row):
                for strip in checkpoint.strips(series, scenario, method, study.tv):
                    results.add(strip)
    return Table(study.scenarios, study.methods, results)


def _connect(path: str, mode: str) -> Checkpoint:
    address = f"{pathlib.Path(path).absolute().as_uri()}?mode={mode}"
    with _explained(path):
        return Checkpoint(path, sqlite3.connect(address, uri=True))


def _columns_of(blob: bytes, shape: tuple[int, ...], tv: bool) -> Columns:
    types = column_types(tv)
    record = np.frombuffer(blob, [(name, kind, shape) for name, kind in types.items()])[0]
    return {name: record[name] for name in types}


def _unreadable(path: str, cause: object) -> ValueError:
    return ValueError(
        f"{path} is not a readable checkpoint; it may be damaged or cut short: {cause}"
    )


@contextmanager
def _explained(path: str) -> Iterator[None]:
    """Turns SQLite's errors into ones that name the file and the cause."""
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            message = f"the checkpoint {path} is in use by another run or program"
            raise BlockingIOError(f"{message}; study.load reads a study while it runs") from error
        hint = "check that its folder exists, can be written to and is not full"
        raise OSError(f"cannot use the checkpoint {path}: {error}; {hint}") from error
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise _unreadable(path, error) from error
