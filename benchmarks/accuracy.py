"""The maximum relative error of qsd, NumPy and SciPy on the test chains."""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

import run_peers
from exchange import Record, run_json_command
from tables import print_row
from workloads import Chain, Vector

# The decimal logarithms of the decay rate and of each probability; None is zero.
Logarithms = list[float | None]

CASES_DIRECTORY = Path(__file__).parent.parent / "tests/data/cases"
PEERS = (run_peers.prepare_dense_eig, run_peers.prepare_arpack_shift_invert)
# A relative error of at least this is printed as "wrong".
MAX_PRINTED_ERROR = 0.5


def read_chain(qsd_binary: Path, model_path: Path) -> Chain:
    """Return the chain on the transient states of the model in `model_path`."""
    with tempfile.TemporaryDirectory() as directory:
        matrix_path = Path(directory, "chain.mtx")
        command = [qsd_binary, "convert", model_path, "--output", matrix_path]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        matrix = sp.csr_matrix(scipy.io.mmread(matrix_path))
    transitions = sp.csr_matrix(matrix - sp.diags(matrix.diagonal()))
    is_transient = np.ravel(transitions.sum(axis=1)) > 0
    transient_rows = transitions[is_transient]
    exits = np.ravel(transient_rows[:, ~is_transient].sum(axis=1))
    return Chain(transient_rows[:, is_transient], exits)


def get_logarithms(result: Record) -> Logarithms:
    """Return the logarithms in qsd's JSON output or in a reference file."""
    return [result["log10_decay_rate"], *result["log10_qsd"]]


def compute_max_error(logarithms: Logarithms, case: Record) -> float:
    """Return the maximum relative error over the decay rate and every probability."""
    actual = np.array(logarithms, float)
    expected = np.array(get_logarithms(case), float)
    with np.errstate(over="ignore"):
        errors = np.abs(np.expm1((actual - expected) * np.log(10)))
    errors[np.isnan(actual) & np.isnan(expected)] = 0
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max())


def solve_with_peer(peer: run_peers.Peer, chain: Chain) -> Logarithms:
    """Return the result of `peer` on `chain`, which is all None if it fails."""
    try:
        solution = peer(chain)()
    except (RuntimeError, TypeError, ValueError):
        return [None] * (chain.exits.size + 1)
    values: Vector = np.r_[solution.decay_rate, solution.qsd / solution.qsd.sum()]
    return [float(np.log10(value)) if value > 0 else None for value in values]


def compute_case_errors(qsd_binary: Path, case_path: Path, case: Record) -> Vector:
    """Return the error of qsd, then of each peer, on the model beside `case_path`."""
    siblings = CASES_DIRECTORY.glob(f"{case_path.stem}.*")
    [model_path] = [path for path in siblings if path != case_path]
    start_flags = ["--start", case["start"]] if "start" in case else []
    qsd_result = run_json_command(
        qsd_binary, "solve", model_path, "--json", *start_flags
    )
    chain = read_chain(qsd_binary, model_path)
    results = [get_logarithms(qsd_result)]
    results += [solve_with_peer(peer, chain) for peer in PEERS]
    return np.array([compute_max_error(result, case) for result in results])


def print_accuracy_table(qsd_binary: Path) -> None:
    """Print each solver's error on every test chain that has a QSD."""
    print("| chain | decay rate | qsd | `numpy.linalg.eig` | SciPy shift-invert |")
    print("|---|--:|--:|--:|--:|")
    correct_counts = np.zeros(1 + len(PEERS), int)
    case_count = 0
    for case_path in sorted(CASES_DIRECTORY.glob("*.json")):
        case = json.loads(case_path.read_text())
        if case.get("refusal"):
            continue
        errors = compute_case_errors(qsd_binary, case_path, case)
        correct_counts += errors <= case["tolerance"]
        case_count += 1
        exponent, fraction = divmod(case["log10_decay_rate"], 1)
        cells = [
            f"{error:.0e}" if error < MAX_PRINTED_ERROR else "wrong" for error in errors
        ]
        print_row(case_path.stem, f"{10**fraction:.1f}e{exponent:.0f}", *cells)
    print_row(f"**right, of {case_count}**", "", *correct_counts)
    print()
