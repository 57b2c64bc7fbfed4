"""The library as a guest in someone's process: signals, forks, threads, imports and limits."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import gaussadvice as ga
from helpers import linux_only, sampler, standard

PRELUDE = "import os, signal, sys, numpy as np, gaussadvice as ga\nrng = np.random.default_rng(0)\n"


def run(script):
    return subprocess.check_output([sys.executable, "-c", PRELUDE + script], text=True, timeout=120)


ENDLESS = {
    "batches": "study.run(study.sparse_shift(d=10**5, s=1, q=1, n=5), study.L1Ball(1), **many)",
    "learner study": "study.run(study.sparse_change(d=99, pairs=1), learner, **many)",
    "equation 10": "nearest_covariance(s, 100, floor=0.9, **never)",
    "scs": "nearest_covariance(s, 100, floor=0.9, solver='scs', **never)",
    "lasso": "constrained_lasso(s, s[0] + 1, 1e4, **never)",
    "osqp": "constrained_lasso(s, s[0] + 1, 1, solver='osqp', **never)",
}


@pytest.mark.parametrize("call", ENDLESS.values(), ids=ENDLESS)
def test_ctrl_c_stops_a_call_that_would_run_for_hours(call):
    script = f"""
import scs, osqp, scipy.special
from gaussadvice import study
from gaussadvice.solvers import constrained_lasso, nearest_covariance
never, many = dict(tolerance=1e-300, max_iterations=10**9), dict(replicates=10**7)
learner = study.Learner(ga.learn_gaussian, epsilon=0.1)
signal.signal(signal.SIGINT, signal.default_int_handler)
s = np.cov(rng.standard_normal((40, 80)))
print("ready", flush=True)
try:
    {call}
except KeyboardInterrupt:
    print("interrupted", ga.solvers.nearest_covariance(s, 100, floor=0.9).converged)
"""
    with subprocess.Popen(
        [sys.executable, "-c", PRELUDE + script], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.7)
            child.send_signal(signal.SIGINT)
            assert "interrupted True" in child.communicate(timeout=60)[0]
        finally:
            child.kill()


def test_a_threaded_call_repeats_in_threads_and_after_a_fork():
    script = """
from concurrent.futures import ThreadPoolExecutor
rows = rng.standard_normal((20_000, 70))
def work(_=None):
    estimate = ga.estimate_gaussian(rows, ga.Gaussian(np.zeros(70))).distribution
    return estimate.covariance.tobytes() + ga.Gaussian(np.zeros(70)).sample(9999, 0).tobytes()
expected = work()
if (child := os.fork()) == 0:
    os._exit(work() != expected)
with ThreadPoolExecutor(4) as pool:
    print(os.waitpid(child, 0)[1], set(pool.map(work, range(8))) == {expected})
"""
    assert run(script) == "0 True\n"


def test_importing_loads_no_heavy_library():
    heavy = "{'scipy', 'scs', 'osqp', 'pandas', 'sklearn', 'matplotlib', 'tqdm', 'dask', 'loky'}"
    assert run(f"print({heavy} & set(sys.modules))") == "set()\n"


@linux_only
def test_oversized_requests_are_refused_before_they_allocate():
    script = """
import resource, scipy.special
from gaussadvice import study
resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)
wide, advice = np.zeros((3, 10**5)), ga.Gaussian(np.zeros(10**5))
for call in (
    lambda: ga.Moments.from_rows(wide),
    lambda: ga.estimate_gaussian(wide, advice),
    lambda: ga.certify_gaussian(wide, advice),
    lambda: ga.learn_gaussian(ga.simulate(advice), advice, epsilon=0.1),
    lambda: ga.plan_covariance(advice, epsilon=0.1),
    lambda: advice.covariance,
    lambda: advice.sample(10**6),
    lambda: ga.testers.Partition.random(10**5, 2),
    lambda: study.run(study.Scenario(advice, advice, 3), study.Empirical(), replicates=10**12),
):
    try:
        call()
    except MemoryError as error:
        print("gaussadvice.limits.max_bytes" in str(error), end=" ")
"""
    assert run(script).split() == ["True"] * 9


def test_limits_can_be_moved(monkeypatch):
    monkeypatch.setattr(ga.limits, "max_samples", 60)
    with pytest.raises(ValueError, match="could draw 61 rows"):
        ga.learn_mean(sampler(standard(1)), standard(1), epsilon=0.1, exact=True)
    ga.limits.max_samples = np.inf
    assert ga.learn_mean(sampler(standard(1)), standard(1), epsilon=0.1).certified


def test_the_module_runs():
    lines = subprocess.check_output([sys.executable, "-m", "gaussadvice"], text=True).splitlines()
    routes = [
        line.split()[-1] for line in lines if line.startswith(("  good", "  partly", "  useless"))
    ]
    assert routes == ["advice", "optimized", "empirical"] * 2
