"""The library as a guest in someone's process: signals, forks, threads, imports and limits."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import mpmath
import numpy as np
import pytest

import gaussadvice as ga
from gaussadvice import _core
from gaussadvice._base.laws import chi_square_lower_quantile
from gaussadvice._base.limits import Limits, limits_as
from helpers import linux_only, sampler, standard

PRELUDE = "import os, signal, sys, numpy as np, gaussadvice as ga\nrng = np.random.default_rng(0)\n"


def run(script, **environment):
    command = [sys.executable, "-c", PRELUDE + script]
    return subprocess.check_output(command, text=True, timeout=120, env=os.environ | environment)


ENDLESS = {
    "batches": "study.run(study.sparse_shift(d=10**5, s=1, q=1, n=5), study.L1Ball(1), **many)",
    "learner study": "study.run(study.sparse_change(d=99, pairs=1), learner, **many)",
    "equation 10": "nearest_covariance(s, 100, floor=0.9, **never)",
    "scs": "nearest_covariance(s, 100, floor=0.9, solver='scs', **never)",
    "lasso": "constrained_lasso(s, s[0] + 1, 1e4, **never)",
    "osqp": "constrained_lasso(s, s[0] + 1, 1, solver='osqp', **never)",
    "p-value": "product_closeness_test(bits, bits, resamples=10**10)",
}


@pytest.mark.parametrize("call", ENDLESS.values(), ids=ENDLESS)
def test_ctrl_c_stops_a_call_that_would_run_for_hours(call):
    script = f"""
import scs, osqp, scipy.special
from gaussadvice import study
from gaussadvice.solvers import constrained_lasso, nearest_covariance
from gaussadvice.testers import product_closeness_test
bits = rng.random((50, 5000)) < 0.5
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


FOREIGN_SOLVERS = """
import threading, time, osqp, scs
signal.signal(signal.SIGINT, signal.default_int_handler)
s = np.cov(rng.standard_normal((20, 40)))
def solve(solver, iterations):
    stop = dict(solver=solver, tolerance=1e-300, max_iterations=iterations)
    if solver == "osqp":
        return ga.solvers.constrained_lasso(s, s[0] + 1, 1, **stop)
    return ga.solvers.nearest_covariance(s[:6, :6], 1, floor=0.9, **stop)
solve("osqp", 1), solve("scs", 1)
def hears_ctrl_c():
    try:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(10)
    except KeyboardInterrupt:
        return True
"""


@pytest.mark.parametrize("second", ["osqp", "scs"])
def test_ctrl_c_works_after_solves_that_overlap(second):
    script = f"""
threads = [
    threading.Thread(target=solve, args=("osqp", 200_000)),
    threading.Thread(target=solve, args=("{second}", {500_000 if second == "osqp" else 50_000})),
]
for thread in threads:
    thread.start()
    time.sleep(0.02)
for thread in threads:
    thread.join()
print(hears_ctrl_c())
"""
    assert run(FOREIGN_SOLVERS + script) == "True\n"


@pytest.mark.parametrize("solver", ["osqp", "scs"])
def test_a_solve_on_another_thread_leaves_ctrl_c_to_the_main_thread_and_to_forks(solver):
    script = f"""
thread = threading.Thread(target=solve, args=("{solver}", 10**9), daemon=True)
thread.start()
time.sleep(0.3)
if (child := os.fork()) == 0:
    os._exit(not (hears_ctrl_c() and solve("osqp", 1)))
print(os.waitpid(child, 0)[1], hears_ctrl_c(), thread.is_alive(), flush=True)
os._exit(0)
"""
    assert run(FOREIGN_SOLVERS + script).splitlines()[-1] == "0 True True"


BUSY = {
    "short calls": "while True: ga.Moments.from_rows(rows)",
    "a call that watches for signals": "constrained_lasso(s, s[0] + 1, 1e4, **never)",
    "a call that borrows LAPACK": "nearest_covariance(s, 100, floor=0.9, **never)",
}


@pytest.mark.parametrize("work", BUSY.values(), ids=BUSY)
def test_the_process_exits_cleanly_with_a_daemon_thread_in_the_core(work):
    script = f"""
import threading, time
from gaussadvice.solvers import constrained_lasso, nearest_covariance
never = dict(tolerance=1e-300, max_iterations=10**9)
rows = rng.standard_normal((20_000, 70))
s = np.cov(rows[:100].T)
def work():
    {work}
class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
sys.modules["slow_exit"] = SlowExit()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""
    assert run(script, OPENBLAS_NUM_THREADS="1") == ""


def test_every_kind_of_call_fits_a_thread_with_a_small_stack():
    script = """
import threading, scipy.linalg, scipy.special
from gaussadvice import solvers, study, testers
def work():
    for d in 9, 70, 130:
        rows = rng.standard_normal((4 * d, d)) * rng.uniform(0.5, 2, d) + rng.standard_normal(d) / 3
        advice = ga.Gaussian(np.zeros(d), np.cov(rng.standard_normal((d, 3 * d))))
        truth = ga.estimate_gaussian(rows, advice).distribution
        ga.estimate_mean(rows, advice), ga.total_variation(truth, advice)
        ga.certify_gaussian(rows, advice), ga.find_discrepancies(rows, advice)
        ga.learn_gaussian(ga.simulate(truth, 0), advice, epsilon=0.3)
        ga.learn_mean(truth.sample, advice, epsilon=0.3)
        solvers.nearest_covariance(truth.covariance, d, floor=0.5, max_iterations=3)
        solvers.constrained_lasso(truth.covariance, truth.mean, 3)
        coins, fair = ga.BinaryProduct(rng.uniform(0.2, 0.8, d)), ga.BinaryProduct([0.5] * d)
        ga.learn_product(coins.sample, fair, epsilon=0.3), ga.total_variation(coins, fair)
        testers.product_identity_test(coins.sample(50), fair)
    ga.learn_gaussian(ga.Gaussian(np.ones(20)).sample, ga.Gaussian(np.zeros(20)), epsilon=0.3)
    solvers.project_l1(rng.standard_normal(10**6), 10)
    scenario = study.sparse_shift(s=100, q=50, n=30)
    study.run(scenario, study.Advised(), replicates=9, threads=1, progress=False)
    print("done")
threading.stack_size(128 * 1024)
thread = threading.Thread(target=work)
thread.start()
thread.join()
"""
    assert run(script, OPENBLAS_NUM_THREADS="1") == "done\n"


def test_the_count_of_cpus_is_the_librarys_and_is_asked_for_late():
    script = """
ga.Moments.from_rows(np.eye(3))
print("loky" in sys.modules, ga._core.available_cpus())
"""
    assert run(script, LOKY_MAX_CPU_COUNT="1") == "False 1\n"


def test_a_threaded_call_works_while_the_interpreter_exits():
    script = """
import atexit
atexit.register(lambda: print(ga.Moments.from_rows(np.ones((20_000, 70))).n))
"""
    assert run(script) == "20000\n"


@linux_only
def test_the_count_of_cpus_follows_the_affinity():
    script = """
import loky
allowed = os.sched_getaffinity(0)
os.sched_setaffinity(0, [min(allowed)])
print(ga._core.available_cpus())
os.sched_setaffinity(0, allowed)
print(ga._core.available_cpus() == loky.cpu_count())
"""
    assert run(script).split() == ["1", "True"]


def test_the_loader_takes_the_best_build_that_is_both_installed_and_runnable(tmp_path):
    package = shutil.copytree(
        Path(ga.__file__).parent,
        tmp_path / "gaussadvice",
        ignore=shutil.ignore_patterns("include", "_cpu.*"),
    )

    def load_on_a_cpu_that_runs(builds):
        (package / "_cpu.py").write_text(f"BUILDS = {builds!r}")
        command = [sys.executable, "-c", "from gaussadvice import _core; print(_core.BUILD)"]
        environment = os.environ | {"GAUSSADVICE_BUILD": ""}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert load_on_a_cpu_that_runs(f"absent {_core.BUILD}").stdout.strip() == _core.BUILD
    assert "compiled for a newer CPU" in load_on_a_cpu_that_runs("absent").stderr


def test_a_simulation_pickles_without_itertools_and_goes_on_where_it_was():
    source = ga.simulate(standard(3), 0)
    source(2)
    stored = pickle.dumps(source)
    assert b"itertools" not in stored  # Python 3.14 pickles none of its iterators.
    np.testing.assert_array_equal(pickle.loads(stored)(4), source(4))


@pytest.mark.parametrize("degrees", [3, 1e3, 2e5, 2.1e5, 2e8, 1e12])
@pytest.mark.parametrize("tail", [0.05, 1e-6, 1e-30])
def test_the_lower_quantile_of_a_chi_square_is_safe_and_nearly_exact(degrees, tail):
    with mpmath.workdps(40):
        shape = mpmath.mpf(degrees) / 2
        top = mpmath.mpf(chi_square_lower_quantile(degrees, tail)) / 2
        constant = mpmath.loggamma(shape) + mpmath.log(tail)
        width = min(top, 10 * mpmath.sqrt(shape))
        spent = mpmath.quad(
            lambda x: mpmath.exp((shape - 1) * mpmath.log(x) - x - constant),
            mpmath.linspace(top - width, top, 5),
        )
    assert (0.85 if tail > 1e-10 else 0.1) < spent < 1 + 1e-8


def test_p_values_over_many_rounds_of_resamples_match_the_binomial_tail():
    # With one fair coin, 15 or more heads or tails in 20 tosses is what counts as extreme.
    rows = np.arange(20)[:, None] < 15
    found = ga.testers.product_identity_test(rows, ga.BinaryProduct([0.5]), resamples=10**6, rng=0)
    assert found.pvalue == pytest.approx(2 * 21_700 / 2**20, abs=8e-4)


@pytest.mark.parametrize(
    ("solver", "iterations"),
    [("osqp", 2**31), ("scs", 2**31), ("coordinate", 2**63), ("native", 10**400)],
    ids=["osqp", "scs", "coordinate", "native"],
)
def test_more_iterations_than_a_solver_can_count_are_refused(solver, iterations):
    options = {"solver": solver, "max_iterations": iterations}
    solve = (
        partial(ga.solvers.nearest_covariance, np.eye(2), 1, floor=0.5)
        if solver in ("native", "scs")
        else partial(ga.solvers.constrained_lasso, np.eye(2), [1, 1], 1)
    )
    with pytest.raises(ValueError, match="max_iterations"):
        solve(**options)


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


def test_estimates_on_other_threads_leave_the_threads_of_blas_alone():
    script = """
import threading, scipy.linalg
from threadpoolctl import ThreadpoolController
blas = ThreadpoolController().select(user_api="blas")
def counts():
    return tuple(library.get_num_threads() for library in blas.lib_controllers)
seen, eigh = {counts()}, np.linalg.eigh
def watched_eigh(*arguments):
    seen.add(counts())
    return eigh(*arguments)
np.linalg.eigh = watched_eigh
rows, advice = rng.standard_normal((300, 70)), ga.Gaussian(np.zeros(70))
def work():
    for _ in range(2):
        ga.estimate_gaussian(rows, advice)
        seen.add(counts())
threads = [threading.Thread(target=work) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(len(seen | {counts()}))
"""
    assert run(script, OPENBLAS_NUM_THREADS="2") == "1\n"


def test_a_child_that_is_forked_during_an_estimate_can_make_its_own():
    script = """
import threading
rows, advice = rng.standard_normal((300, 70)), ga.Gaussian(np.zeros(70))
ga.estimate_gaussian(rows, advice)
def work():
    for _ in range(10):
        ga.estimate_gaussian(rows, advice)
thread = threading.Thread(target=work)
thread.start()
statuses = set()
while not statuses or thread.is_alive():
    if (child := os.fork()) == 0:
        signal.alarm(60)
        ga.estimate_gaussian(rows, advice)
        os._exit(0)
    statuses.add(os.waitpid(child, 0)[1])
print(statuses)
"""
    assert run(script, OPENBLAS_NUM_THREADS="1") == "{0}\n"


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
    assert run(script).split() == ["True"] * 7


def test_limits_can_be_moved(monkeypatch):
    monkeypatch.setattr(ga.limits, "max_samples", 60)
    with pytest.raises(ValueError, match="could draw 61 rows"):
        ga.learn_mean(sampler(standard(1)), standard(1), epsilon=0.1, exact=True)
    ga.limits.max_samples = np.inf
    assert ga.learn_mean(sampler(standard(1)), standard(1), epsilon=0.1).certified


def test_limits_can_be_replaced_for_a_block():
    with limits_as(Limits(max_bytes=80)), pytest.raises(MemoryError, match="limit of 80"):
        standard(2).sample(6)
    assert len(standard(2).sample(6)) == 6


def test_the_notices_cover_each_library_that_is_compiled_in():
    folder = Path(__file__).parent.parent / "licenses"
    assert all(name in (folder / "NOTICE").read_text("utf-8") for name in ("Eigen", "pybind11"))
    assert "Wenzel Jakob" in (folder / "pybind11").read_text("utf-8")


def test_the_module_runs():
    lines = subprocess.check_output([sys.executable, "-m", "gaussadvice"], text=True).splitlines()
    routes = [
        line.split()[-1] for line in lines if line.startswith(("  good", "  partly", "  useless"))
    ]
    assert routes == ["advice", "optimized", "empirical"] * 2
