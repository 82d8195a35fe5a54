"""Results, other threads, signals and other processes."""

import importlib.util
import inspect
import json
import multiprocessing
import pickle
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_equal

import qsd


def test_results_match_json_keys_and_annotations_after_pickling(configs, tmp_path):
    sis, output = configs / "models/sis.toml", tmp_path / "all.json"
    small_model = {"set": {"N": 20}, "output": output}
    questions = {"target": "I=3", "at": 1, "cost_formula": "I", "sensitivity": True}
    calls = [
        lambda: qsd.solve(sis, right_vector=True, **small_model),
        lambda: qsd.solve(sis, method="fleming-viot", transitions=2e6, **small_model),
        lambda: qsd.analyze(sis, **questions, **small_model),
        lambda: qsd.mdp(configs / "maintenance.toml", output=output),
        lambda: qsd.sweep(sis, "R0=1,2", **small_model),
    ]
    for call in calls:
        result = call()
        copy = pickle.loads(pickle.dumps(result))
        assert copy.keys() == list(json.loads(output.read_text()))
        assert_equal(copy.to_dict(), result.to_dict())
        assert repr(copy) == repr(result) and "\n" in repr(copy)
        annotated_keys = (
            type(result).__annotations__.keys() | qsd.Result.__annotations__.keys()
        )
        assert set(result.keys()) <= annotated_keys and not hasattr(copy, "nonsense")


def test_trained_distribution_pickles_and_saves(configs, tmp_path):
    keywords = {"set": {"ring": 4}, "family": "autoregressive", "transitions": 2e5}
    answer = qsd.solve(configs / "models/contact.toml", **keywords)
    pickle.loads(pickle.dumps(answer)).law.save(tmp_path / "network.json")
    distribution = qsd.Law.load(tmp_path / "network.json")
    assert_allclose(distribution.probability("1111"), answer.qsd[-1], rtol=1e-5)
    assert set(distribution.sample(2000)) == set(answer.states)


def test_non_convergence_warns_and_names_keywords(configs):
    with pytest.warns(qsd.ConvergenceWarning):
        answer = qsd.solve(
            configs / "models/sis.toml", set={"N": 100}, method="power", transitions=1e5
        )
    assert not answer.converged
    assert answer.stop_reason == "not_converged"
    assert answer.diagnostics[-1] == "power_method_not_converged"
    assert 'use method="auto", or raise `transitions`' in answer.notes[-1]
    assert "--" not in repr(answer)


def test_signature_lists_the_keywords_of_the_request():
    parameters = inspect.signature(qsd.analyze).parameters
    assert parameters["tolerance"].default == 1e-10
    assert parameters["quantiles"].default == [0.05, 0.5, 0.95]
    assert {"column_map", "from_columns", "plot", "infection"} <= parameters.keys()
    with pytest.raises(TypeError, match="'tolerence'"):
        qsd.solve([[0.5]], tolerence=1e-6)
    with pytest.raises(TypeError, match="'entries'"):
        qsd.mdp("process.csv", entries="rates")


def test_numpy_scalars_and_none_are_accepted_as_keywords(configs):
    model = configs / "models/sis.toml"
    expected = qsd.analyze(model, at=2.0, quantiles=[0.25], steps=3, target="I=3")
    actual = qsd.analyze(
        model,
        at=np.float32(2),
        quantiles=np.array([0.25]),
        steps=np.int64(3),
        target=("I=3",),
        start=None,
    )
    assert actual.survival == expected.survival
    assert actual.absorption_time == expected.absorption_time
    assert_equal(actual.first_passage, expected.first_passage)


def test_signal_from_another_thread_interrupts_call(configs):
    # This call would take years, and the timer fires only if the lock is released.
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        qsd.solve(configs / "models/sis.toml", method="vanilla", transitions=1e17)
    assert qsd.solve(configs / "models/sis.toml").converged


@pytest.mark.skipif(not hasattr(signal, "SIGCHLD"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_child_starts_its_own_threads(configs):
    model = configs / "models/competition.toml"
    expected = qsd.solve(model)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_equal(pool.apply_async(qsd.solve, [model]).get(120).qsd, expected.qsd)


def solve_dense_chain(state_count):
    matrix = np.random.default_rng(1).random((state_count, state_count))
    matrix *= np.linspace(0.5, 0.9, state_count)[:, None] / matrix.sum(axis=1)[:, None]
    decision = qsd.mdp([matrix / matrix.sum(axis=1)[:, None]], cost=matrix[:, :1])
    return qsd.solve(matrix, gap=True).decay_rate, decision.mean_value


@pytest.mark.skipif(not hasattr(signal, "SIGCHLD"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("state_count", [150, 600])
def test_forked_child_solves_matrices_after_its_parent(state_count):
    expected = solve_dense_chain(state_count)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(solve_dense_chain, [state_count]).get(120) == expected


def test_dask_example_matches_sweep(configs):
    path = Path(__file__).parents[1] / "examples/dask_sweep.py"
    spec = importlib.util.spec_from_file_location("dask_sweep", path)
    example = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(example)
    model, r0_values = str(configs / "models/sis.toml"), [1.0, 1.5, 2.0]
    with (
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        answers = example.solve_on_cluster(client, model, r0_values)
    actual = np.array([answer.log10_decay_rate for answer in answers])
    assert_equal(actual, qsd.sweep(model, {"R0": r0_values}).log10_decay_rate)
