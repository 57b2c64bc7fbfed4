"""Breaks each guarantee on purpose, in a copy of the package. Exits 1 if no test notices."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gaussadvice as ga

TESTS = Path(__file__).parent.parent / "tests" / "test_mechanisms.py"

# What is broken: (file, text, what replaces it).
MUTATIONS = {
    "a sequential test's share is doubled": (
        "_learners/exact/attempts.py",
        "-math.log(self.share)",
        "-math.log(2 * self.share)",
    ),
    "the fallback ignores what tests spent": (
        "_learners/exact/procedure.py",
        "part * delta, raised",
        "part * delta, plain",
    ),
    "a test sees the whole pool": (
        "_learners/exact/procedure.py",
        "= pool.since(trial.earlier), trial",
        "= pool, trial",
    ),
    "each look gets the whole share": ("_learners/exact/attempts.py", "part * share)", "share)"),
    "any candidate passes at 1.15 epsilon": (
        "_learners/problem.py",
        "bound <= self.epsilon",
        "bound <= 1.15 * self.epsilon",
    ),
    "a Gaussian's bound is cut by 1.15": (
        "_learners/exact/gaussian.py",
        "return Look(bound,",
        "return Look(bound / 1.15,",
    ),
    "bits' bound is cut by 1.25": (
        "_learners/exact/product.py",
        "return Look(bound,",
        "return Look(bound / 1.25,",
    ),
    "the count for bits is cut by a third": (
        "_learners/exact/product.py",
        "2 * n * epsilon**2",
        "3 * n * epsilon**2",
    ),
    "Algorithm 6 spends delta / 3.1": ("published/covariance.py", "delta / 8", "delta / 3.1"),
    "a certificate's delta is doubled": (
        "_certificates/certify.py",
        "as_gaussian(advice), delta)",
        "as_gaussian(advice), 2 * delta)",
    ),
    "the advice's share is doubled": (
        "_learners/stationary/look.py",
        "share = self.plan.ledger",
        "share = 2 * self.plan.ledger",
    ),
    "the plain bound ignores the advice's share": (
        "_learners/stationary/plan.py",
        "noise, ledger.share_of(PLAIN))",
        "noise, delta)",
    ),
    "a candidate is tested on its own rows": (
        "_learners/stationary/stages.py",
        "+ lags if",
        "- 2 if",
    ),
    "neighbouring batches count as independent": (
        "_noise/survey.py",
        "first_batch:], self.noise.lags)",
        "first_batch:], 0)",
    ),
    "a user's fit is not charged its detour": (
        "_learners/stationary/look.py",
        "+ contender.detour",
        "+ 0",
    ),
    "looks come closer than the bound assumes": (
        "_learners/stationary/schedule.py",
        "1 + _core.LEAST_LOOK_SPACING",
        "1.001",
    ),
}


def is_caught(file, text, replacement):
    with tempfile.TemporaryDirectory() as folder:
        package = shutil.copytree(
            Path(ga.__file__).parent,
            Path(folder, "gaussadvice"),
            ignore=shutil.ignore_patterns("include", "__pycache__"),
        )
        source = (package / file).read_text("utf-8")
        assert text in source, f"{file} no longer has {text!r}"
        (package / file).write_text(source.replace(text, replacement), "utf-8")
        command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", TESTS]
        return (
            subprocess.run(
                command, env=os.environ | {"PYTHONPATH": folder}, capture_output=True
            ).returncode
            == 1
        )


if __name__ == "__main__":
    assert not is_caught("results.py", "Round", "Round"), "the tests fail as they are"
    missed = []
    for name, mutation in MUTATIONS.items():
        caught = is_caught(*mutation)
        print(f"{'caught' if caught else 'MISSED'}  {name}", flush=True)
        missed += [] if caught else [name]
    sys.exit(bool(missed))
