"""Write an input for `commands.py`, and print its path.

Usage: python command_inputs.py NAME DIRECTORY SIZE
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

from exchange import write_decision_table

PREDATION_TEMPLATE = """
time = "continuous"
absorbed_when = "hares == 0 or lynx == 0"
parameters = { K = SIZE, a = 3 }
variables.hares = { start = "K / a" }
variables.lynx = { start = "K / 5" }
transitions = [
    { change = { hares = 1 }, rate = "2 * hares" },
    { change = { hares = -1 }, rate = "hares * (1 + hares / K)" },
    { change = { hares = -1, lynx = 1 }, rate = "a * hares * lynx / K" },
    { change = { lynx = -1 }, rate = "lynx" },
]
"""

SEIRS_TEMPLATE = """
time = "continuous"
absorbed_when = "E + I == 0"
parameters = { N = SIZE, beta = 3 }
variables.E = { start = 2, max = "N" }
variables.I = { start = 2, max = "N" }
variables.R = { start = 0, max = "N" }
transitions = [
    { change = { E = 1 }, rate = "beta * I * (N - E - I - R) / N" },
    { change = { E = -1, I = 1 }, rate = "2 * E" },
    { change = { I = -1, R = 1 }, rate = "I" },
    { change = { R = -1 }, rate = "0.4 * R" },
]
"""

BURSTS_TEMPLATE = """
time = "continuous"
absorbed_when = "x <= 0"
parameters = { N = SIZE, r = 1 }
variables.x = { start = "N / 2", max = "N" }
transitions = [
    { change = { x = 3 }, rate = "r * x * (1 - x / N)" },
    { change = { x = -1 }, rate = "x" },
    { change = { x = -2 }, rate = "x / 5" },
]
"""


def write_model(directory: Path, template: str, size: float) -> Path:
    """Write `template` as a TOML model, with `size` in place of SIZE."""
    path = directory / "model.toml"
    path.write_text(template.replace("SIZE", str(round(size))))
    return path


def write_predation_model(directory: Path, capacity: int) -> Path:
    """Write a model with two unbounded variables."""
    return write_model(directory, PREDATION_TEMPLATE, capacity)


def write_seirs_model(directory: Path, state_count: int) -> Path:
    """Write a model with three variables, which has about N^3 / 6 states."""
    return write_model(directory, SEIRS_TEMPLATE, (6 * state_count) ** (1 / 3))


def write_burst_model(directory: Path, state_count: int) -> Path:
    """Write a model with one variable, which changes by more than 1 at a time."""
    return write_model(directory, BURSTS_TEMPLATE, state_count)


def write_generator(directory: Path, rates: sp.sparray, exits: np.ndarray) -> Path:
    """Write the generator with the off-diagonal entries of `rates` as Matrix Market."""
    transitions = sp.csr_array(rates - sp.diags_array(rates.diagonal()))
    generator = transitions - sp.diags_array(transitions.sum(axis=1) + exits)
    path = directory / "chain.mtx"
    scipy.io.mmwrite(path, generator)
    return path


def write_random_chain(directory: Path, state_count: int) -> Path:
    """Write a cycle with three more transitions at random from each state."""
    out_degree = 4
    exit_spacing = 100
    generator = np.random.default_rng(1)
    states = np.arange(state_count)
    targets = generator.integers(state_count, size=(state_count, out_degree))
    targets[:, 0] = (states + 1) % state_count
    indices = (np.repeat(states, out_degree), targets.ravel())
    values = generator.lognormal(size=out_degree * state_count)
    rates = sp.coo_array((values, indices), (state_count, state_count))
    return write_generator(directory, rates, 1.0 * (states % exit_spacing == 0))


def write_stage_chain(directory: Path, state_count: int) -> Path:
    """Write a sequence of stages, each of which is its own communicating class."""
    values = 1 + np.random.default_rng(2).random(state_count)
    rates = sp.diags_array([values[:-1]], offsets=[1], shape=(state_count, state_count))
    exits = np.linspace(0.01, 1, state_count) / state_count**0.5
    return write_generator(directory, rates, exits)


def write_dense_table(directory: Path, cell_count: int) -> Path:
    """Write a dense labelled CSV table, whose last state is absorbing."""
    state_count = round(cell_count**0.5)
    matrix = np.random.default_rng(3).random((state_count, state_count)) ** 8
    matrix[-1] = np.arange(state_count) == state_count - 1
    matrix /= matrix.sum(axis=1, keepdims=True)
    labels = [f"stage {index}" for index in range(state_count)]
    lines = [",".join(["", *labels])]
    for label, row in zip(labels, matrix.tolist()):
        lines.append(",".join([label, *map(repr, row)]))
    path = directory / "table.csv"
    path.write_text("\n".join(lines))
    return path


def write_network_model(directory: Path, node_count: int) -> Path:
    """Write the contact process on a ring with one random shortcut per node."""
    nodes = np.arange(node_count)
    shortcuts = np.random.default_rng(4).integers(node_count, size=node_count)
    edges = np.column_stack(
        [np.tile(nodes, 2), np.append(np.roll(nodes, 1), shortcuts)]
    )
    np.savetxt(directory / "edges.txt", edges, "%d")
    template = '[contact]\nedges = "edges.txt"\ninfection = 0.6'
    return write_model(directory, template, node_count)


def write_harvest_process(directory: Path, state_count: int) -> Path:
    """Write a decision process: a fish stock that grows, is harvested, and can halve."""
    effort_count = 3
    stocks, efforts = np.divmod(np.arange(effort_count * state_count), effort_count)
    grown_stocks = stocks[:, None] - efforts[:, None] + [2, 1, -1]
    targets = np.column_stack([np.clip(grown_stocks, 0, state_count - 1), stocks // 2])
    rewards = efforts * np.sqrt(stocks / state_count) - 0.2 * efforts**2
    probabilities = np.tile([0.3, 0.4, 0.29, 0.01], len(stocks))
    target_count = targets.shape[1]
    stocks, efforts, rewards = np.repeat(
        [stocks, efforts, rewards], target_count, axis=1
    )
    table = np.column_stack([stocks, efforts, targets.ravel(), probabilities, rewards])
    path = directory / "table.csv"
    write_decision_table(table, path, "%.10g")
    return path


WRITERS: dict[str, Callable[[Path, int], Path]] = {
    "predation": write_predation_model,
    "seirs": write_seirs_model,
    "bursts": write_burst_model,
    "scattered": write_random_chain,
    "stages": write_stage_chain,
    "sheet": write_dense_table,
    "network": write_network_model,
    "harvest": write_harvest_process,
}


def main(name: str, directory: str, size: str) -> None:
    print(WRITERS[name](Path(directory), int(size)))


if __name__ == "__main__":
    main(*sys.argv[1:])
