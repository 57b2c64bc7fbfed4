"""Resuming, extending and reading checkpoints, and knowing when a method has changed."""

import functools
import importlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import ShrunkCovariance

import gaussadvice as ga
from gaussadvice import study
from gaussadvice.study.fingerprint import fingerprint, first_difference, settled
from helpers import linux_only
from study_cases import SCENARIOS, SMALL, assert_part_of, assert_same

FIXTURES = Path(__file__).parent / "fixtures"
RECHECKED = 3


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.db"


def counting(calls, name="counting"):
    return study.Custom(lambda draw: calls.append(1) or draw.mean, name=name)


def run_script(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=200
    )


KILLED_STUDY = """
import os, sys
import gaussadvice as ga
from gaussadvice import study
from scipy.stats import norm
calls, words = [], {"sets", "are", "ordered", "by", "their", "hashes"}
law = norm(0, 1)  # It holds NumPy's global generator.
def method(draw):
    calls.append(1)
    if len(calls) == int(sys.argv[2]) and words and law:
        os.kill(os.getpid(), 9)
    return draw.mean
def fit(statistics, advice):
    return advice
scenario = study.sparse_shift(d=5, s=1, q=1, n=3)
scenario = study.Scenario(scenario.truth, scenario.advice, 3, parameters={"made by": fit})
methods = [study.Learner(ga.learn_mean, epsilon=0.3, fit=fit), study.Custom(method)]
study.run(scenario, methods, replicates=100, batch_size=10, checkpoint=sys.argv[1])
print(len(calls))
"""


def test_a_killed_study_can_be_read_and_resumes_in_another_process(path):
    assert run_script(KILLED_STUDY, path, "75", PYTHONHASHSEED="1").returncode == -signal.SIGKILL
    partial = study.load(path)
    assert partial.n_pending == 60
    resumed = run_script("\n\n" + KILLED_STUDY, path, "0", PYTHONHASHSEED="2")
    assert (resumed.stdout.strip(), resumed.stderr) == (str(30 + RECHECKED), "")
    whole = study.load(path)
    assert (whole.n_pending, whole.n_failed) == (0, 0)
    assert whole.methods[0] == "learn_mean(epsilon=0.3, fit=fit)"
    assert_part_of(partial, whole)
    assert_array_equal(whole["kl"][100:], study.run(SMALL, counting([]), replicates=100)["kl"])
    assert [file.name for file in path.parent.iterdir()] == ["study.db"]


def test_a_study_is_extended_by_replicates_scenarios_and_methods(path):
    calls = []
    scenarios, methods = [SMALL], [counting(calls)]

    def calls_to_reach(replicates):
        expected = study.run(scenarios, methods, replicates=replicates)
        calls.clear()
        assert_same(study.run(scenarios, methods, replicates=replicates, checkpoint=path), expected)
        return len(calls)

    assert calls_to_reach(20) == 20
    assert calls_to_reach(50) == 30 + RECHECKED
    assert calls_to_reach(7) == RECHECKED
    assert study.load(path).shape == (1, 1, 50)
    methods.insert(0, study.L1Ball(1))
    assert calls_to_reach(50) == RECHECKED
    scenarios.append(SCENARIOS[0])
    assert calls_to_reach(50) == RECHECKED + 50
    assert_same(study.load(path), study.run(scenarios, methods, replicates=50))


def test_a_new_method_that_needs_rows_renews_the_sample_that_all_share(path):
    scenario, methods = study.sparse_change(d=3, pairs=1, n=9), [study.Custom(lambda d: d.moments)]
    study.run(scenario, methods, replicates=6, checkpoint=path)
    methods.append(lambda rows, _: ga.Moments.from_rows(rows))
    table = study.run(scenario, methods, replicates=6, checkpoint=path)
    assert_allclose(*table["kl"].reshape(2, 6))


# Each defines `method`, with a threshold that few replicates reach.
WAYS_TO_HOLD_A_SETTING = {
    "constant": "def method(rows, advice): return cut(rows, {})",
    "global": "LEVEL = {}\ndef method(rows, advice): return cut(rows, LEVEL)",
    "default": "def method(rows, advice, *, level={}): return cut(rows, level)",
    "closure": "method = (lambda level: lambda rows, advice: cut(rows, level))({})",
    "helper": "def level(): return {}\ndef method(rows, advice): return cut(rows, level())",
    "cached": "level = functools.cache(lambda: {})\nmethod = lambda rows, _: cut(rows, level())",
    "partial": "method = functools.partial(lambda rows, _, level: cut(rows, level), level={})",
    "array": "levels = np.full(5, {})\ndef method(rows, advice): return cut(rows, levels)",
    "nested": "L = {}\ndef method(rows, advice): return [cut(rows, L) for _ in 'a'][0]",
    "beside a counter": (
        "state = dict(level={}, calls=0)\n"
        "def method(rows, advice): state['calls'] += 1; return cut(rows, state['level'])"
    ),
    "attribute": (
        "class Cut:\n def __call__(self, rows, advice): return cut(rows, self.level)\n"
        "method = Cut(); method.level = {}"
    ),
    "base class": (
        "class Base:\n level = property(lambda self: {})\n"
        "class Cut(Base):\n def fit(self, rows, advice): return cut(rows, self.level)\n"
        "method = Cut().fit"
    ),
    "estimator": (
        "model = ShrunkCovariance(shrinkage={} / 10)\n"
        "def method(rows, advice): return cut(rows, 10 * model.fit(rows).shrinkage)"
    ),
}


def cut(rows, level):
    mean = rows.mean(axis=0)
    return np.where(abs(mean) > level, 0, mean)


@pytest.mark.parametrize("source", WAYS_TO_HOLD_A_SETTING.values(), ids=WAYS_TO_HOLD_A_SETTING)
def test_a_changed_method_is_run_afresh_and_its_old_results_are_not_lost(source, path, caplog):
    def run_at(level, **options):
        names = {"cut": cut, "np": np, "functools": functools, "ShrunkCovariance": ShrunkCovariance}
        exec(source.format(level), names)
        return study.run(SMALL, names["method"], replicates=40, **options)

    old, new = run_at(2.0, checkpoint=path), run_at(1.7)
    assert old.n_failed == 0
    assert_array_equal(old["kl"][:RECHECKED], new["kl"][:RECHECKED])
    assert not np.array_equal(old["kl"], new["kl"])
    assert_same(run_at(1.7, checkpoint=path), new)
    assert_same(study.load(path), new)
    assert "run afresh" in caplog.text
    caplog.clear()
    assert_same(run_at(2.0, checkpoint=path), old)
    assert not caplog.text


def test_a_fingerprint_follows_the_users_own_modules(tmp_path, monkeypatch):
    (tmp_path / "my_settings.py").write_text("LEVEL = 1\nUNUSED = 1\ndef level(): return LEVEL")
    monkeypatch.syspath_prepend(tmp_path)
    settings = importlib.import_module("my_settings")
    del sys.modules["my_settings"]

    def method():
        return settings.level()

    before = fingerprint(method)
    settings.UNUSED = 2
    assert fingerprint(method) == before
    settings.LEVEL = 2
    assert first_difference(before, fingerprint(method)) == ["settings.level", "LEVEL"]
    assert first_difference(settled(before, fingerprint(method)), before) is None


def test_a_version_stands_in_for_the_code(path):
    calls = []
    study.run(SMALL, study.Custom(lambda d: d.mean, version="1"), replicates=9, checkpoint=path)
    for version, expected in (("1", RECHECKED), ("2", 9)):
        calls.clear()
        edited = study.Custom(lambda draw: calls.append(1) or draw.mean, version=version)
        study.run(SMALL, edited, replicates=9, checkpoint=path)
        assert len(calls) == expected


def test_failures_are_retried(path, tmp_path):
    outage, calls = tmp_path / "outage", []

    def method(draw):
        calls.append(1)
        if outage.exists() and draw.rng.random() < 0.5:
            raise OSError("the server is down")
        return draw.mean

    outage.touch()
    failed = study.run(SMALL, study.Custom(method), replicates=300, checkpoint=path)
    assert failed.n_failed > len(failed.failures) == 100
    assert_same(study.load(path), failed)
    outage.unlink()
    calls.clear()
    mended = study.run(SMALL, study.Custom(method), replicates=300, checkpoint=path)
    assert failed.n_failed < len(calls) <= failed.n_failed + RECHECKED
    assert_same(mended, study.run(SMALL, study.Custom(method), replicates=300))
    assert_same(study.load(path), mended)


def test_other_studies_are_refused_and_left_alone(path, tmp_path):
    row = tmp_path / "row"
    row.write_text("0")
    same = {
        "scenarios": SMALL,
        "methods": lambda rows, _: rows[int(row.read_text())],
        "replicates": 5,
        "checkpoint": path,
    }
    study.run(**same)
    before = path.read_bytes()
    changes = [
        {"seed": 1},
        {"tv": True},
        {"methods": study.Empirical()},
        {"scenarios": study.sparse_shift(d=5, s=1, q=1.1, n=3)},
        {"scenarios": [SCENARIOS[0], SMALL]},
        {"scenarios": study.Scenario(SMALL.truth, SMALL.advice, 3, parameters={"level": 2})},
    ]
    for change in changes:
        with pytest.raises(ValueError, match="different study"):
            study.run(**same | change)
    row.write_text("1")
    with pytest.raises(ValueError, match="no longer gives the stored results"):
        study.run(**same)
    assert path.read_bytes() == before
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="version 99"):
        study.run(**same)
    path.write_text("my notes, which are not a checkpoint")
    with pytest.raises(ValueError, match="not a readable checkpoint"):
        study.run(**same)
    assert path.read_text().startswith("my notes")


SECOND_RUN = """
import sys
from gaussadvice import study
print(study.load(sys.argv[1]).n_pending)
scenario = study.sparse_shift(d=5, s=1, q=1, n=3)
try:
    study.run(scenario, study.Empirical(), replicates=9, checkpoint=sys.argv[1])
except OSError as error:
    print(error)
"""


def test_a_running_study_is_unharmed_by_other_runs_and_readers(path):
    calls, seen = [], []
    reader = sqlite3.connect(path)

    def method(draw):
        calls.append(1)
        if len(calls) == 3:
            seen.extend(run_script(SECOND_RUN, path).stdout.splitlines())
            with pytest.raises(OSError, match="in use"):
                study.run(SMALL, study.Empirical(), replicates=9, checkpoint=path)
            reader.execute("BEGIN").execute("SELECT * FROM study").fetchall()
        if len(calls) == 6:
            reader.close()
        return draw.mean

    table = study.run(SMALL, study.Custom(method), replicates=9, batch_size=1, checkpoint=path)
    assert seen[0] == "7"
    assert f"{path} is in use by another run" in seen[1]
    assert (table.n_failed, len(calls)) == (0, 9)
    assert_same(study.load(path), table)
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT sum(count) FROM strips").fetchone() == (9,)


FULL_DISK = """
import resource, sys
from gaussadvice import study
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    study.run(study.sparse_shift(d=5, s=1, q=1, n=3), study.Empirical(), replicates=10_000,
              batch_size=1000, threads=1, checkpoint=sys.argv[1])
except OSError as error:
    print(error.table.n_pending, error)
"""


@linux_only
def test_a_full_disk_is_named_and_loses_nothing(path):
    pending, message = run_script(FULL_DISK, path).stdout.split(maxsplit=1)
    assert str(path) in message
    assert "full" in message
    assert int(pending) < study.load(path).n_pending < 10_000
    options = {"scenarios": SMALL, "methods": study.Empirical(), "replicates": 10_000}
    assert_same(study.run(**options, checkpoint=path), study.run(**options))


def test_damaged_and_missing_files_are_named(path, tmp_path):
    options = {"scenarios": SMALL, "methods": study.Empirical(), "replicates": 3000}
    study.run(**options, checkpoint=path)
    whole = path.read_bytes()
    middle = whole.index(study.load(path)["kl"][1500].tobytes())
    holed = whole[:middle] + bytes(8) + whole[middle + 8 :]
    for damaged in (whole[:50], whole[:8192], whole[:-4096], whole[:-10], holed):
        path.write_bytes(damaged)
        for read in (lambda: study.load(path), lambda: study.run(**options, checkpoint=path)):
            with pytest.raises(ValueError, match=r"study\.db is not a readable checkpoint"):
                read()
        assert path.read_bytes() == damaged
    with pytest.raises(FileNotFoundError, match="nothing"):
        study.load(tmp_path / "nothing.db")
    with pytest.raises(OSError, match=r"nowhere.*folder"):
        study.run(**options, checkpoint=tmp_path / "nowhere" / "study.db")
    odd = tmp_path / "50% of #1?.db"
    assert_same(study.run(**options, checkpoint=odd), study.load(odd))


@pytest.mark.parametrize("version", [1, 2])
def test_every_format_opens_whole_and_resumes(version, tmp_path):
    """Both files hold this study, with 6 replicates."""
    path = Path(shutil.copy(FIXTURES / f"checkpoint-{version}.db", tmp_path))
    scenario, methods = study.sparse_shift(d=4, s=2, q=1, n=5), [study.L1Ball(1), lambda *_: 1 / 0]
    before, stored = path.read_bytes(), study.load(path)
    assert path.read_bytes() == before
    fresh = study.run(scenario, methods, replicates=6, tv=True)
    for name in ("l2_error", "kl", "tv", "n_samples"):
        assert_allclose(stored[name], fresh[name])
    assert (stored.failures, stored.scenarios, stored.n_failed) == (
        fresh.failures,
        fresh.scenarios,
        6,
    )
    methods[1] = lambda rows, _: rows[0]
    extended = study.run(scenario, methods, replicates=9, tv=True, checkpoint=path)
    assert_allclose(extended["tv"], study.run(scenario, methods, replicates=9, tv=True)["tv"])
    assert_array_equal(extended["tv"][:6], stored["tv"][:6])
    assert_same(study.load(path), extended)
