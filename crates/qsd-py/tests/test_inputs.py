"""Every kind of input gives the answer that NumPy or a closed form does."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import qsd

MATRIX = np.array([[0.7, 0.2, 0.1], [0.25, 0.5, 0.25], [0, 0, 1]])
LABELS = ["well", "ill", "dead"]
EIGENVALUES, EIGENVECTORS = np.linalg.eig(MATRIX[:2, :2].T)
EXPECTED_QSD = (
    EIGENVECTORS[:, EIGENVALUES.argmax()] / EIGENVECTORS[:, EIGENVALUES.argmax()].sum()
)
SPARSE_FORMATS = ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"]


@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX,
        MATRIX.tolist(),
        np.asfortranarray(MATRIX),
        MATRIX.astype(">f8"),
        sp.csr_matrix(MATRIX),
    ]
    + [sp.coo_array(MATRIX).asformat(name) for name in SPARSE_FORMATS],
)
def test_every_matrix_type_matches_numpy(matrix):
    answer = qsd.solve(matrix)
    assert answer.states == ["1", "2"] and answer.converged
    assert_allclose(answer.qsd, EXPECTED_QSD, rtol=1e-10)
    assert_allclose(answer.decay_rate, 1 - EIGENVALUES.max(), rtol=1e-10)


def test_frame_axes_are_matched_by_label():
    frame = pd.DataFrame(MATRIX, index=LABELS, columns=LABELS)
    edges = frame.stack().rename_axis(["from", "to"]).reset_index(name="probability")
    for model in (frame[LABELS[::-1]], frame.iloc[:2], edges, edges[edges.index != 6]):
        answer = qsd.solve(model)
        assert answer.states == ["well", "ill"]
        assert_allclose(answer.qsd, EXPECTED_QSD, rtol=1e-10)
    assert_allclose(qsd.solve(frame.T, from_columns=True).qsd, EXPECTED_QSD, rtol=1e-10)


def test_complete_graph_matches_sis_model(configs):
    graph = qsd.solve(nx.complete_graph(10), infection=0.2)
    model = qsd.solve(configs / "models/sis.toml", set={"N": 10, "R0": 2})
    assert_allclose(graph.means["infected"], model.means["I"], rtol=1e-10)
    sweep = qsd.sweep(nx.complete_graph(10), {"infection": [0.1, 0.2]})
    assert_allclose(sweep.log10_decay_rate[1], model.log10_decay_rate, rtol=1e-10)


def test_edge_weights_are_refused_unless_they_are_one():
    graph = nx.karate_club_graph().subgraph(range(6)).copy()
    with pytest.raises(ValueError, match=r"the edge \(0, 1\) has weight 4"):
        qsd.solve(graph, infection=1)
    nx.set_edge_attributes(graph, 1, "weight")
    expected = qsd.solve(nx.Graph(list(graph.edges())), infection=1).decay_rate
    assert_allclose(qsd.solve(graph, infection=1).decay_rate, expected, rtol=1e-12)


def test_integer_and_float_labels_of_a_frame_are_equal():
    frame = pd.DataFrame(MATRIX, index=[1, 2, 3], columns=[1.0, 2.0, 3.0])
    result = qsd.solve(frame, start=1.0)
    assert result.states == ["1", "2"]
    assert_allclose(result.qsd, EXPECTED_QSD, rtol=1e-10)


def test_column_map_and_filter_select_columns_and_rows():
    rows = [("old", "a", "end", 1.0), ("new", "a", "end", 0.25)]
    frame = pd.DataFrame(rows, columns=["arm", "before", "after", "speed"])
    columns = {"from": "before", "to": "after", "value": "speed"}
    selection = {"column_map": columns, "filter": {"arm": "new"}}
    assert qsd.solve(frame, entries="rates", **selection).decay_rate == 0.25
    process = frame.assign(action="go", probability=1)
    columns = {"state": "before", "next": "after", "cost": "speed"}
    result = qsd.mdp(process, column_map=columns, filter={"arm": "new"})
    assert result.values.tolist() == [0.25, 0]


def test_output_that_is_an_input_is_rejected(tmp_path):
    costs, edges = tmp_path / "costs.csv", tmp_path / "edges.csv"
    policy, model = tmp_path / "policy.csv", tmp_path / "contact.toml"
    contents = {
        costs: "state,cost\n1,2\n",
        edges: "a,b\nb,c\n",
        policy: "state,action\n1,1\n",
        model: '[contact]\nedges = "edges.csv"\ninfection = 1',
    }
    for path, text in contents.items():
        path.write_text(text)
    for call in [
        lambda: qsd.analyze(MATRIX, cost_file=costs, output=costs),
        lambda: qsd.solve(model, output=edges),
        lambda: qsd.sweep(model, "infection=1,2", output=edges),
        lambda: qsd.mdp([MATRIX], cost=np.ones((3, 1)), policy=policy, chain=policy),
    ]:
        with pytest.raises(ValueError, match="an input of this command"):
            call()
    assert {path: path.read_text() for path in contents} == contents


def test_analysis_matches_numpy():
    analysis = qsd.analyze(MATRIX, start=1, target=2, at=3, cost={2: 5})
    times = np.linalg.solve(np.eye(2) - MATRIX[:2, :2], [1, 1])
    assert_allclose(analysis.mean_absorption_time, [*times, 0], rtol=1e-12)
    assert_allclose(
        analysis.distribution, np.linalg.matrix_power(MATRIX, 3)[0], rtol=1e-12
    )
    assert_allclose(analysis.hitting_probability, [2 / 3, 1, 0], rtol=1e-12)
    assert analysis.mean_hitting_time[0] == np.inf and analysis.classes[1]["closed"]


def test_every_decision_input_gives_the_optimal_policy(configs):
    model = configs / "maintenance.toml"
    assert_allclose(qsd.mdp(model).values, 5000 / 3, rtol=1e-12)
    mixed_policy = {1: "none", 2: {"none": 1, "replace": 0}}
    assert_allclose(qsd.mdp(model, policy=mixed_policy).values, 25000 / 13, rtol=1e-12)

    # Pay 1 a step for a probability 1/4 of absorption, or 3 to be absorbed at once.
    transitions = np.array([[[0.75, 0.25], [0, 1]], [[0, 1], [0, 1]]])
    cost = [[1, 3], [np.nan, np.nan]]
    stacked = sp.csr_array(transitions.transpose(1, 0, 2).reshape(4, 2))
    rows = [(1, 1, 1, 0.75, 1), (1, 1, 2, 0.25, 1), (1, 2, 2, 1, 3)]
    frame = pd.DataFrame(
        rows, columns=["state", "action", "next", "probability", "cost"]
    )
    arrays = [transitions, [sp.coo_array(matrix) for matrix in transitions], stacked]
    for decision in [qsd.mdp(model, cost=cost) for model in arrays] + [qsd.mdp(frame)]:
        assert decision.policy == ["2", None] and decision.values.tolist() == [3, 0]
    assert qsd.mdp(transitions, reward=cost).values.tolist() == [4, 0]


def test_sweep_resumes_shards_and_records_failures(configs, tmp_path):
    model, vary = configs / "models/sis.toml", {"R0": "1:2:0.5", "N": [20, 30]}
    assert qsd.sweep(model, vary, out=tmp_path, shard=(0, 2)).pending == 3
    complete = qsd.sweep(model, vary, out=tmp_path)
    assert complete.resumed == 3
    table = pd.read_csv(tmp_path / "sweep.csv", dtype={"N": float})
    pd.testing.assert_frame_equal(pd.DataFrame(complete.columns()), table)

    with pytest.warns(qsd.ConvergenceWarning):
        function_sweep = qsd.sweep(lambda p: [[1 - p, p], [0, 1]], {"p": [0.01, 2]})
    assert_allclose(function_sweep.log10_decay_rate[0], -2, rtol=1e-14)
    assert function_sweep.status[1].startswith("failed")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qsd.solve([[0.5, 0.7], [0, 1]]), "row 1 sums to 1.2.*repair="),
        (lambda: qsd.solve([[np.nan, 1], [0, 1]]), r"entry \[0, 0\].*finite"),
        (lambda: qsd.solve(np.ones((2, 3))), "2 rows and 3 columns"),
        (lambda: qsd.solve(np.ones(3)), "expected a matrix"),
        (lambda: qsd.solve(MATRIX + 0j), "complex"),
        (lambda: qsd.solve(MATRIX, method="powr"), "`method` is invalid.*`power`"),
        (lambda: qsd.solve(MATRIX, tolerance=5), "`tolerance` must be.*got 5"),
        (lambda: qsd.solve(MATRIX, transitions=0.5), "`transitions` is invalid"),
        (lambda: qsd.solve("missing.csv"), "missing.csv"),
        (lambda: qsd.solve(nx.path_graph(3)), "`infection` must be given"),
        (lambda: qsd.solve(nx.DiGraph([(0, 1)]), infection=1), "undirected"),
        (lambda: qsd.sweep(MATRIX, "a=1,2"), "no parameters"),
        (lambda: qsd.mdp([MATRIX[:2, :2]], cost=[[1], [1]]), "`1` in `1` sum to 0.9"),
    ],
)
def test_invalid_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
