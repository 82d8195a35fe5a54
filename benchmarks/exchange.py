"""The formats that the benchmark scripts exchange with qsd and with each other."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from workloads import Chain

Record = dict[str, Any]

# The NumPy type of every number in a binary file: a little-endian double.
BINARY_TYPE = "<f8"
DECISION_TABLE_HEADER = "state,action,next,probability,reward"


def run_json_command(*command: object) -> Record:
    """Run `command`, and return the JSON object that it prints."""
    arguments = [str(argument) for argument in command]
    return dict(json.loads(subprocess.check_output(arguments, text=True)))


def write_chains(chains: list[Chain], path: Path) -> None:
    """Write `chains` in the layout that xtask/src/exchange.rs reads."""
    with path.open("wb") as file:
        np.array([len(chains)], BINARY_TYPE).tofile(file)
        for chain in chains:
            transitions = chain.transitions
            is_discrete = chain.self_loops is not None
            header = [chain.exits.size, transitions.nnz, is_discrete]
            row_lengths = np.diff(transitions.indptr)
            entries = np.column_stack([transitions.indices, transitions.data])
            for section in (header, chain.exits, row_lengths, entries):
                np.asarray(section, BINARY_TYPE).tofile(file)


def write_decision_table(table: np.ndarray, path: Path, number_format: str) -> None:
    """Write `table`, whose columns are those of `DECISION_TABLE_HEADER`, as CSV."""
    np.savetxt(
        path, table, number_format, ",", header=DECISION_TABLE_HEADER, comments=""
    )
