"""Ask and tell, saving, checkpoints, budgets and forecasts."""

import datetime
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gaussadvice as ga
from gaussadvice._model.batch_sums import BatchSums
from helpers import assert_rate_at_most, assert_same_result, sampler, standard

FIXTURES = Path(__file__).parent / "fixtures"
LEARN = {"mean": ga.learn_mean, "gaussian": ga.learn_gaussian, "product": ga.learn_product}
LEARNER = {"mean": ga.MeanLearner, "gaussian": ga.GaussianLearner, "product": ga.ProductLearner}
every_kind = pytest.mark.parametrize("kind", LEARN)
both_ways = pytest.mark.parametrize("exact", [False, True])


def problem(kind, seed=0):
    """Advice that needs correcting, and more rows than it takes."""
    if kind == "product":
        truth = ga.BinaryProduct(np.where(np.arange(500) < 3, 0.7, 0.4))
        return ga.BinaryProduct(np.full(500, 0.4)), truth.sample(5000, seed)
    d = 200 if kind == "mean" else 25
    return standard(d), ga.Gaussian(np.arange(d) < 2).sample(5000, seed)


def from_rows(rows):
    """A sampler that hands out these rows in order."""
    unread = iter(rows)
    return lambda n: np.array([row for _, row in zip(range(n), unread, strict=False)])


@every_kind
@both_ways
@pytest.mark.parametrize("advised", [True, False])
def test_saving_after_every_chunk_gives_the_unbroken_run(rng, tmp_path, kind, exact, advised):
    advice, rows = problem(kind)
    advice, options = advice if advised else None, {"epsilon": 0.2, "exact": exact}
    unbroken = LEARN[kind](rows, advice, **options)
    assert (unbroken.certified, unbroken.route) == (True, "optimized" if advised else "empirical")
    learner = LEARNER[kind](advice, **options)
    while not learner.done:
        size = int(rng.choice([1, 7, 90, 400]))
        learner.tell(rows[learner.n_samples :][:size])
        learner.result(), learner.forecast()
        learner.save(tmp_path / "state")
        learner = ga.load_learner(tmp_path / "state")
    assert_same_result(learner.result(), unbroken)
    assert_same_result(pickle.loads(pickle.dumps(learner)).result(), unbroken)
    assert (learner.ask(), learner.forecast().at_most) == (0, 0)


@every_kind
@both_ways
def test_a_learner_never_asks_for_a_row_that_it_does_not_use(kind, exact):
    advice, rows = problem(kind)
    learner, asked = LEARNER[kind](advice, epsilon=0.2, exact=exact), 0
    while not learner.done:
        learner.tell(rows[asked : (asked := asked + learner.ask())])
    assert learner.result().n_samples == asked


@every_kind
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_a_refused_chunk_is_named_and_changes_nothing(kind, value):
    advice, rows = problem(kind)
    learner, bad = LEARNER[kind](advice, epsilon=0.2), rows[50:400].astype(float)
    learner.tell(rows[:50])
    before, bad[300, 3] = pickle.dumps(learner), value
    for chunk in (bad, iter(np.split(bad, 7))):
        with pytest.raises(ValueError, match="row 350, column 3"):
            learner.tell(chunk)
    with pytest.raises(ValueError, match="shape"):
        learner.tell(rows[:9, :5])
    assert zipfile_contents(pickle.loads(before)) == zipfile_contents(learner)


def zipfile_contents(learner):
    with zipfile.ZipFile(io.BytesIO(learner.__reduce__()[1][0])) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@every_kind
@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_an_exception_carries_a_learner_that_can_go_on(kind, failure):
    (advice, rows), calls = problem(kind), []
    draw = from_rows(rows)

    def failing(n):
        calls.append(n)
        if len(calls) == 2:
            raise failure
        return draw(n)

    with pytest.raises(failure) as caught:
        LEARN[kind](failing, advice, epsilon=0.2)
    learner = caught.value.learner
    assert learner.n_samples == caught.value.samples.n == calls[0]
    learner.tell(rows[learner.n_samples :])
    assert_same_result(learner.result(), LEARN[kind](rows, advice, epsilon=0.2))


def test_a_nan_from_a_sampler_loses_only_its_row():
    advice, rows = problem("mean")
    rows[150, 0] = np.nan
    with pytest.raises(ValueError, match="row 150") as caught:
        ga.learn_mean(from_rows(rows), advice, epsilon=0.2)
    n = caught.value.learner.n_samples
    assert n > 150
    assert_allclose(caught.value.samples.mean, np.delete(rows[: n + 1], 150, axis=0).mean(axis=0))


def test_a_fit_that_raises_loses_no_row():
    (advice, rows), calls = problem("mean"), []

    def fit(statistics, _):
        calls.append(statistics.n)
        if len(calls) == 2:
            raise ArithmeticError
        return np.where(np.arange(200) < 2, statistics.mean, 0)

    learner, buffer = ga.MeanLearner(advice, epsilon=0.2, fit=fit), rows.copy()
    with pytest.raises(ArithmeticError):
        learner.tell(buffer)
    buffer[:] = 0
    assert learner.done
    assert_same_result(learner.result(), ga.learn_mean(rows, advice, epsilon=0.2, fit=fit))


def test_ctrl_c_in_the_middle_of_a_sum_waits_for_it(monkeypatch):
    (advice, rows), add, handler = problem("mean"), BatchSums.add, signal.getsignal(signal.SIGINT)

    def interrupted(batches, table):
        add(batches, table)
        if batches.n == 96:
            signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:  # noqa: PT012
        patch.setattr(BatchSums, "add", interrupted)
        ga.learn_mean(iter([rows]), advice, epsilon=0.2)
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert_same_result(caught.value.learner.result(), ga.learn_mean(rows, advice, epsilon=0.2))


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_sampler_may_return_fewer_rows_or_more(size):
    advice, rows = problem("mean")
    draw = from_rows(rows)
    assert_same_result(
        ga.learn_mean(lambda n: draw(size), advice, epsilon=0.2),
        ga.learn_mean(rows, advice, epsilon=0.2),
    )
    assert "ran out" in ga.learn_mean(from_rows(rows[:100]), advice, epsilon=0.2).reason


def test_sparse_and_packed_bits_can_be_told_a_few_at_a_time():
    advice, rows = problem("product")
    for form in (sparse.csr_array, lambda bits: ga.PackedBits(np.packbits(bits, axis=1), 500)):
        learner = ga.ProductLearner(advice, epsilon=0.2)
        for chunk in np.split(rows, 100):
            learner.tell(form(chunk))
        assert_same_result(learner.result(), ga.learn_product(rows, advice, epsilon=0.2))


# Files


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index(["a", "=b", "ü"], name="sensor"),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1.5)], names=["kind", None]),
        pd.date_range("2026-03-28", periods=3, tz="Europe/Paris"),
        pd.period_range("2026-01", periods=3, freq="M"),
        pd.interval_range(0, 3),
        pd.Index([datetime.date(2026, 1, k) for k in (1, 2, 3)]),
    ],
)
def test_labels_are_saved(rng, tmp_path, labels):
    frame, learner = (
        pd.DataFrame(rng.random((600, 3)), columns=labels),
        ga.GaussianLearner(epsilon=0.2),
    )
    learner.tell(frame[:10])
    learner.save(tmp_path / "state")
    learner = ga.load_learner(tmp_path / "state")
    learner.tell(frame.iloc[10:, ::-1])
    mean = learner.result().distribution.mean
    assert (list(mean.index), mean.index.names) == (list(labels), labels.names)
    assert_allclose(mean, frame[: learner.n_samples].mean())


@both_ways
def test_the_file_does_not_grow_with_the_rows(rng, tmp_path, exact):
    learner, sizes = ga.GaussianLearner(standard(12), epsilon=0.001, exact=exact), []
    for n in (1000, 200_000):
        learner.tell(rng.standard_normal((n, 12)))
        learner.save(tmp_path / "state")
        sizes.append(os.path.getsize(tmp_path / "state"))
    assert sizes[1] < 1.1 * sizes[0]


def test_a_damaged_file_is_refused_by_name_and_left_alone(rng, tmp_path):
    (advice, rows), path = problem("gaussian"), tmp_path / "state"
    ga.learn_gaussian(rows[:300], advice, epsilon=0.1, checkpoint=path)
    good = path.read_bytes()
    flipped = good[:9000] + bytes([good[9000] ^ 1]) + good[9001:]
    np.savez(hostile := io.BytesIO(), tree=np.array([print], object))
    for damaged in (
        b"",
        b"my notes",
        good[: len(good) // 2],
        flipped,
        pickle.dumps(advice),
        hostile.getvalue(),
    ):
        path.write_bytes(damaged)
        for call in (
            ga.load_learner,
            lambda p: ga.learn_gaussian(rows, advice, epsilon=0.1, checkpoint=p),
        ):
            with pytest.raises(ValueError, match=r"state' is damaged"):
                call(path)
        assert path.read_bytes() == damaged


def test_a_later_format_is_named(tmp_path):
    tree = json.dumps({"format": "gaussadvice learner", "version": 2}).encode()
    np.savez(tmp_path / "state.npz", tree=np.frombuffer(tree, np.uint8))
    with pytest.raises(ValueError, match="version, 2, needs a later"):
        ga.load_learner(tmp_path / "state.npz")


def test_a_file_from_another_problem_is_refused_and_left_alone(tmp_path):
    (advice, rows), path = problem("gaussian"), tmp_path / "state"
    ga.learn_gaussian(rows[:300], advice, epsilon=0.1, checkpoint=path)
    saved = path.read_bytes()
    for word, learn, guess, options in [
        ("kind", ga.learn_mean, advice, {}),
        ("epsilon", ga.learn_gaussian, advice, {"epsilon": 0.2}),
        ("exact", ga.learn_gaussian, advice, {"exact": True}),
        ("fit", ga.learn_gaussian, advice, {"fit": max}),
        ("advice", ga.learn_gaussian, ga.Gaussian(advice.mean, 1.01), {}),
    ]:
        with pytest.raises(ValueError, match=f"state' is from another problem: its {word}"):
            learn(rows, guess, **{"epsilon": 0.1} | options, checkpoint=path)
    assert path.read_bytes() == saved


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    learner = ga.MeanLearner(standard(3), epsilon=0.1)
    learner.save(tmp_path / "state")
    learner.tell(np.eye(3))
    monkeypatch.setattr(os, "fsync", lambda _: (_ for _ in ()).throw(OSError("disk full")))
    with pytest.raises(OSError, match="disk full"):
        learner.save(tmp_path / "state")
    assert ga.load_learner(tmp_path / "state").n_samples == 0
    assert os.listdir(tmp_path) == ["state"]


def test_a_fit_is_passed_again_since_a_file_holds_no_code(tmp_path):
    ga.MeanLearner(standard(3), epsilon=0.1, fit=max).save(tmp_path / "state")
    with pytest.raises(ValueError, match="fit=max; pass it again"):
        ga.load_learner(tmp_path / "state")
    assert not ga.load_learner(tmp_path / "state", fit=max).done


@pytest.mark.parametrize(
    "name", ["mean", "gaussian-exact", "mean-exact", "product", "product-exact"]
)
def test_learners_of_the_first_format_open_and_go_on(name):
    """Each was told the first 70 rows of its problem, at epsilon = 0.2."""
    kind = name.removesuffix("-exact")
    with zipfile.ZipFile(FIXTURES / "learners-1.zip") as archive:
        learner = pickle.loads(archive.read(f"{name}.pickle"))
    advice, rows = problem(kind)
    assert learner.n_samples == 70
    learner.tell(rows[70:])
    result = learner.result()
    assert (result.certified, result.route, result.exact) == (True, "optimized", name != kind)
    assert (
        ga.total_variation(
            result,
            ga.Counts.from_rows(rows)
            if kind == "product"
            else ga.Gaussian(advice.mean + (np.arange(advice.dimension) < 2)),
        )
        < 0.25
    )


def test_a_file_of_the_first_format_opens():
    learner = ga.load_learner(FIXTURES / "learner-1.npz")
    learner.tell(pd.DataFrame(np.cos(np.arange(3000.0) ** 2).reshape(-1, 2), columns=["b", "a"]))
    assert learner.result().certified
    assert_allclose(learner.result().distribution.variances[["a", "b"]], 0.5, atol=0.1)


# Checkpoints


@both_ways
@pytest.mark.parametrize("form", [np.asarray, lambda rows: iter(np.array_split(rows, 23))])
def test_stored_rows_are_never_counted_twice(tmp_path, form, exact):
    (advice, rows), options = problem("mean"), {"epsilon": 0.1, "exact": exact}
    counts = [
        ga.learn_mean(form(rows[part]), advice, **options, checkpoint=tmp_path / "state").n_samples
        for part in (
            slice(200),
            slice(200),
            slice(300),
            slice(300, 450),
            slice(300, 450),
            slice(300),
        )
    ]
    assert counts == [200, 200, 300, 450, 450, 450]
    resumed = ga.learn_mean(form(rows[300:]), advice, **options, checkpoint=tmp_path / "state")
    assert_same_result(resumed, ga.learn_mean(rows, advice, **options))


@pytest.mark.parametrize(
    "make", [lambda: from_rows(problem("mean")[1]), lambda: sampler(standard(200))]
)
def test_a_sampler_that_starts_again_is_not_counted_twice(tmp_path, make):
    def failing(n, draw=make(), calls=iter(range(3))):  # noqa: B008
        next(calls)
        return draw(n)

    options = {"epsilon": 0.1, "checkpoint": tmp_path / "state"}
    with pytest.raises(RuntimeError):
        ga.learn_mean(failing, standard(200), **options)
    with pytest.warns(UserWarning, match="paid for twice"):
        resumed = ga.learn_mean(make(), standard(200), **options)
    assert_same_result(resumed, ga.learn_mean(make(), standard(200), epsilon=0.1))


def test_a_simulation_resumes_where_it_stopped(tmp_path):
    options = {"epsilon": 0.1, "checkpoint": tmp_path / "state"}
    first = ga.learn_mean(ga.simulate(standard(50), 0), budget=400, **options)
    second = ga.learn_mean(ga.simulate(standard(50), 0), budget=800, **options)
    assert np.abs(first.distribution.mean - second.distribution.mean).max() > 0.02


def test_kill_9_loses_only_the_rows_in_flight(rng, tmp_path):
    script = """
import sys, time, numpy as np, gaussadvice as ga
def draw(n, rng):
    time.sleep(float(sys.argv[2]))
    print(n, flush=True)
    return rng.exponential(size=(n, 30))
result = ga.learn_mean(ga.parallel(draw, seed=3), epsilon=0.15, checkpoint=sys.argv[1])
"""
    path, drawn = tmp_path / "state", 0
    for kills in range(1, 5):
        with subprocess.Popen(
            [sys.executable, "-c", script, path, "0.002"], stdout=subprocess.PIPE
        ) as child:
            drawn += sum(int(child.stdout.readline()) for _ in range(rng.integers(5, 50)))
            time.sleep(rng.random() * 0.004)
            child.kill()
            drawn += sum(map(int, child.stdout))
        assert drawn - kills <= ga.load_learner(path).n_samples <= drawn
    subprocess.run([sys.executable, "-c", script, path, "0"], check=True, capture_output=True)
    source = ga.parallel(lambda n, rng: rng.exponential(size=(n, 30)), seed=3)
    assert_same_result(ga.load_learner(path).result(), ga.learn_mean(source, epsilon=0.15))


# Budgets and forecasts


def cases():
    coins, off = ga.BinaryProduct(np.full(600, 0.3)), ga.Gaussian(np.arange(300) < 3)
    yield ga.learn_mean, standard(300), standard(300)
    yield ga.learn_mean, off, standard(300)
    yield ga.learn_mean, standard(30), None
    yield ga.learn_gaussian, ga.Gaussian(np.zeros(25), 1.2), standard(25)
    yield ga.learn_product, coins, coins


@both_ways
@pytest.mark.parametrize(("learn", "truth", "advice"), list(cases()))
def test_half_the_rows_give_a_useful_bound_that_covers(learn, truth, advice, exact):
    def run(seed, **options):
        source = ga.simulate(truth, seed)
        return learn(source, advice, exact=exact, **options)

    half = int(np.mean([run(seed, epsilon=0.1).n_samples for seed in range(8)]) / 2)
    for options in ({"epsilon": 0.1}, {}):
        results = [run(seed, budget=half, **options) for seed in range(25)]
        assert max(result.n_samples for result in results) == half
        assert np.median([result.tv_bound for result in results]) < 0.2
        assert_rate_at_most([ga.total_variation(r, truth) > r.tv_bound for r in results], 0.05)
        assert all(r.certified == (r.tv_bound <= options.get("epsilon", 0.99)) for r in results)


def test_a_budget_is_never_exceeded_and_can_be_raised(tmp_path):
    (advice, rows), asked = problem("mean"), []
    draw = from_rows(rows)
    options = {"epsilon": 0.1, "checkpoint": tmp_path / "state"}
    for budget in (7, 333):
        result = ga.learn_mean(
            lambda n: asked.append(n) or draw(n), advice, budget=budget, **options
        )
        assert sum(asked) == result.n_samples == budget
        assert "budget" in result.reason
    assert_same_result(
        ga.learn_mean(draw, advice, **options), ga.learn_mean(rows, advice, epsilon=0.1)
    )
    with pytest.raises(TypeError, match="epsilon"):
        ga.learn_mean(draw, advice)


@both_ways
def test_the_limit_on_samples_applies_to_what_is_drawn(monkeypatch, exact):
    monkeypatch.setattr(ga.limits, "max_samples", 9000)
    assert ga.learn_mean(
        sampler(standard(1000)), standard(1000), epsilon=0.1, exact=exact
    ).certified
    with pytest.raises(ValueError, match="max_samples") as caught:
        ga.learn_mean(sampler(standard(1000)), epsilon=0.001, exact=exact)
    assert caught.value.learner.n_samples < 200


@both_ways
@pytest.mark.parametrize(("learn", "truth", "advice"), list(cases()))
def test_the_forecast_is_within_a_factor_of_two_from_half_way_on(learn, truth, advice, exact):
    kind, ratios = learn.__name__.removeprefix("learn_"), []
    for seed in range(9):
        rows = truth.sample(20_000 if kind == "product" else 7000, seed)
        total = learn(rows, advice, epsilon=0.1, exact=exact).n_samples
        learner = LEARNER[kind](advice, epsilon=0.1, exact=exact, dimension=truth.dimension)
        assert 0 < learner.forecast().expected <= learner.forecast().at_most
        for part in (0.5, 0.7, 0.9):
            learner.tell(rows[learner.n_samples : int(part * total)])
            forecast, left = learner.forecast(), total - learner.n_samples
            assert learner.ask() <= forecast.expected <= forecast.at_most
            assert left <= forecast.at_most
            ratios.append(forecast.expected / left)
    assert_allclose(np.log2(np.median(np.reshape(ratios, (-1, 3)), axis=0)), 0, atol=1)


def test_before_any_row():
    assert ga.MeanLearner(standard(5), epsilon=0.1).result().tv_bound == 1
    blind = ga.MeanLearner(epsilon=0.1)
    assert blind.ask() == 1
    with pytest.raises(ValueError, match="dimension="):
        blind.forecast()
    blind.tell([1.0, 2.0, 3.0])
    assert_array_equal(blind.result().distribution.mean, [1, 2, 3])
