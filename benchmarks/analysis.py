"""Time chain analysis and decision processes beside QuantEcon, on two threads each."""

from __future__ import annotations

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import quantecon as qe
import scipy.sparse as sp

from exchange import (
    BINARY_TYPE,
    Record,
    run_json_command,
    write_chains,
    write_decision_table,
)
from tables import print_row
from workloads import Chain

ACTION_COUNT = 4
DISCOUNT = 0.95
# The probabilities of the three targets of each state and action.
TARGET_PROBABILITIES = [0.8, 0.1, 0.1]
# Models in configs/models, each followed by its parameter overrides.
MODELS = ["sis N=1e6 R0=2", "competition K=500", "contact ring=20"]


class DecisionProcess(NamedTuple):
    """A transition matrix and rewards, each with one row per state and action."""

    transitions: sp.csr_matrix
    rewards: np.ndarray


class Timing(NamedTuple):
    """The time of a computation, and its result."""

    seconds: float
    values: np.ndarray


def time_peer(run_count: int, compute: Callable[[], np.ndarray]) -> Timing:
    """Return the minimum time of `run_count` calls, after an untimed call that compiles."""
    values = compute()
    return Timing(min(timeit.repeat(compute, number=1, repeat=run_count)), values)


def run_timing_job(xtask: str, *arguments: object) -> Record:
    """Return the output of `xtask time` with `arguments`, on two threads."""
    return run_json_command(xtask, "--threads=2", "time", *arguments)


def print_comparison(
    name: str, qsd_record: Record, values_path: Path, peer: Timing
) -> None:
    """Print both times, and the maximum relative difference between the results."""
    qsd_seconds = qsd_record["wall_s"]
    qsd_values = np.fromfile(values_path, BINARY_TYPE)
    difference = np.max(np.abs(np.abs(qsd_values / peer.values) - 1))
    print_row(
        name,
        f"{qsd_seconds:.3g}",
        f"{peer.seconds:.3g}",
        f"{peer.seconds / qsd_seconds:.1f}",
        f"{difference:.0e}",
    )


def compare_stationary_distribution(
    xtask: str, directory: Path, state_count: int
) -> None:
    """Print the times for the stationary distribution of a random dense chain."""
    matrix = np.random.default_rng(1).random((state_count, state_count))
    matrix /= matrix.sum(axis=1, keepdims=True)
    transitions = sp.csr_array(matrix - np.diag(np.diag(matrix)))
    chain_path = directory / "chain"
    values_path = directory / "distribution"
    write_chains(
        [Chain(transitions, np.zeros(state_count), np.diag(matrix))], chain_path
    )
    qsd_record = run_timing_job(xtask, "stationary", chain_path, values_path)
    peer = time_peer(2, lambda: qe.MarkovChain(matrix).stationary_distributions[0])
    name = f"stationary distribution, dense, {state_count}"
    print_comparison(name, qsd_record, values_path, peer)


def assemble_process(targets: np.ndarray, rewards: np.ndarray) -> DecisionProcess:
    """Return the process that reaches each row of `targets` with `TARGET_PROBABILITIES`."""
    rows = np.repeat(np.arange(len(targets)), len(TARGET_PROBABILITIES))
    probabilities = np.tile(TARGET_PROBABILITIES, len(targets))
    transitions = sp.csr_matrix((probabilities, (rows, targets.ravel())))
    return DecisionProcess(transitions, rewards)


def build_inventory_process(state_count: int) -> DecisionProcess:
    """Return an inventory whose level rises by the order and falls by the demand."""
    levels, orders = np.divmod(np.arange(state_count * ACTION_COUNT), ACTION_COUNT)
    demands = np.array([1, 0, 4])
    targets = np.clip((levels + orders)[:, None] - demands, 0, state_count - 1)
    return assemble_process(targets, 3 + np.sin(levels / 40) - 0.02 * orders**2)


def build_grid_process(state_count: int) -> DecisionProcess:
    """Return a square grid world with sideways slips and random rewards."""
    side = round(state_count**0.5)
    cells, actions = np.divmod(np.arange(side * side * ACTION_COUNT), ACTION_COUNT)
    directions = (actions[:, None] + np.array([0, 1, 3])) % 4
    row_steps = np.array([1, 0, -1, 0])[directions]
    column_steps = np.array([0, 1, 0, -1])[directions]
    rows = np.clip(cells[:, None] // side + row_steps, 0, side - 1)
    columns = np.clip(cells[:, None] % side + column_steps, 0, side - 1)
    rewards = np.random.default_rng(2).random(side * side)[cells]
    return assemble_process(rows * side + columns, rewards)


def build_random_process(state_count: int) -> DecisionProcess:
    """Return a process with random targets, which cause fill-in in any factorization."""
    generator = np.random.default_rng(3)
    row_count = state_count * ACTION_COUNT
    targets = generator.integers(
        state_count, size=(row_count, len(TARGET_PROBABILITIES))
    )
    return assemble_process(targets, generator.random(row_count))


def compare_policy_iteration(
    xtask: str, directory: Path, name: str, process: DecisionProcess
) -> None:
    """Print the times for the optimal discounted policy of `process`."""
    transitions, rewards = process
    states, actions = np.divmod(np.arange(len(rewards)), ACTION_COUNT)
    entries = transitions.tocoo()
    rows = entries.row
    table = np.column_stack(
        [states[rows], actions[rows], entries.col, entries.data, rewards[rows]]
    )
    table_path = directory / "table.csv"
    values_path = directory / "values"
    write_decision_table(table, table_path, "%.17g")
    qsd_record = run_timing_job(xtask, "policy", table_path, DISCOUNT, values_path)
    problem = qe.markov.DiscreteDP(rewards, transitions, DISCOUNT, states, actions)
    peer = time_peer(1, lambda: problem.solve("policy_iteration").v)
    name = f"policy iteration, {name}, {transitions.shape[1]}"
    print_comparison(name, qsd_record, values_path, peer)


def print_analysis_tables(xtask: str) -> None:
    """Print the comparison with QuantEcon, then the times of qsd alone on `MODELS`."""
    print("| job, states | qsd, s | QuantEcon, s | speed-up | they differ by |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        compare_stationary_distribution(xtask, directory, 2000)
        compare_policy_iteration(
            xtask, directory, "stock", build_inventory_process(100_000)
        )
        compare_policy_iteration(xtask, directory, "grid", build_grid_process(100_000))
        compare_policy_iteration(
            xtask, directory, "scattered", build_random_process(5000)
        )
    print("\n| model | states | mean absorption times, s | QSD, s |\n|---|--:|--:|--:|")
    for model in MODELS:
        record = run_timing_job(xtask, "times", *model.split())
        print_row(
            model,
            record["states"],
            f"{record['times_s']:.3g}",
            f"{record['solve_s']:.3g}",
        )
    print()
