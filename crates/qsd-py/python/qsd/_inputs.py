"""Converts users' objects to the few forms that the native module reads.

SciPy, pandas and NetworkX are recognised by their methods, so none is imported.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._keywords import convert_labels

# The kind of a model, its data, and the labels of its states or sites.
TaggedModel = tuple[str, Any, list[str] | None]


@dataclass(slots=True)
class CsrMatrix:
    """A matrix in compressed sparse rows."""

    column_count: int
    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]
    data: NDArray[np.float64]


@dataclass(slots=True)
class DecisionArrays:
    """A transition matrix for each action, and a cost for each state and action."""

    matrices: list[CsrMatrix]
    costs: NDArray[np.float64]
    is_reward: bool


def _convert_real_array(values: Any, dimension_count: int = 2) -> NDArray[np.float64]:
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise ValueError("complex numbers cannot be read as a Markov chain")
    if array.ndim != dimension_count:
        actual = f"a {type(values).__name__} of shape {array.shape}"
        raise ValueError(f"expected a matrix or a file's path, but found {actual}")
    return np.ascontiguousarray(array, np.float64)


def _convert_to_csr(matrix: Any) -> CsrMatrix:
    """Converts a sparse or a dense `matrix`."""
    if hasattr(matrix, "tocsr"):
        csr = matrix.tocsr()
        indptr = np.ascontiguousarray(csr.indptr, np.int64)
        indices = np.ascontiguousarray(csr.indices, np.int32)
        data = _convert_real_array(csr.data, 1)
        return CsrMatrix(csr.shape[-1], indptr, indices, data)
    dense = _convert_real_array(matrix)
    rows, columns = dense.nonzero()
    return CsrMatrix(
        column_count=dense.shape[1],
        indptr=np.searchsorted(rows, np.arange(len(dense) + 1)).astype(np.int64),
        indices=columns.astype(np.int32),
        data=dense[rows, columns],
    )


def _format_axis(axis: Any) -> list[str]:
    """Returns the labels of an index, with whole floats as integers."""
    return [
        str(int(label) if isinstance(label, float) and label.is_integer() else label)
        for label in axis.tolist()
    ]


def _convert_frame(frame: Any) -> TaggedModel:
    """Passes a square numeric `frame` as a matrix, and any other as CSV."""
    rows = _format_axis(frame.index)
    columns = _format_axis(frame.columns)
    values = frame.to_numpy()
    is_square = sorted(rows) == sorted(columns) and len(set(rows)) == len(rows)
    if is_square and values.dtype.kind in "fiub":
        if rows != columns:
            column_indices = {label: index for index, label in enumerate(columns)}
            values = values[:, [column_indices[label] for label in rows]]
        return "dense", _convert_real_array(values), rows
    has_range_index = rows == convert_labels(range(len(rows)))
    is_unnamed = frame.index.names == [None] and has_range_index
    is_matrix = set(rows) <= set(columns)
    text = frame.to_csv(index=is_matrix or not is_unnamed, na_rep="NA")
    return "csv", text.encode(), None


def _convert_graph(graph: Any) -> TaggedModel:
    if graph.is_directed():
        raise ValueError("the contact process needs an undirected graph")
    for source, target, weight in graph.edges(data="weight", default=1):
        if weight != 1:
            raise ValueError(
                f"the edge ({source!r}, {target!r}) has weight {weight!r}, but the "
                "contact process has one infection rate for all edges; to ignore the "
                "weights, call networkx.set_edge_attributes(graph, 1, 'weight')"
            )
    node_indices = {node: index for index, node in enumerate(graph)}
    endpoints = (node_indices[node] for edge in graph.edges() for node in edge)
    edges = np.fromiter(endpoints, np.uint32).reshape(-1, 2)
    return "graph", edges, convert_labels(node_indices)


def convert_model(model: Any) -> TaggedModel:
    """Converts the `model` of `solve`, `analyze` or `sweep`."""
    if type(model) is np.ndarray:
        return "dense", _convert_real_array(model), None
    if isinstance(model, (str, os.PathLike)):
        return "path", model, None
    if hasattr(model, "tocsr"):
        return "sparse", _convert_to_csr(model), None
    if hasattr(model, "to_csv") and hasattr(model, "columns"):
        return _convert_frame(model)
    if hasattr(model, "is_directed"):
        return _convert_graph(model)
    return "dense", _convert_real_array(model), None


def convert_process(process: Any, cost: Any, reward: Any) -> object:
    """Converts the `process` of `mdp` to a path, CSV bytes or `DecisionArrays`."""
    is_path = isinstance(process, (str, os.PathLike))
    if is_path or hasattr(process, "to_csv"):
        if cost is not None or reward is not None:
            raise ValueError("a file or a table has its own `cost` or `reward` column")
        return process if is_path else process.to_csv(index=False).encode()
    if (cost is None) == (reward is None):
        raise ValueError("matrices need either a `cost` or a `reward`, and not both")
    costs = _convert_real_array(reward if cost is None else cost)
    matrices = process
    if hasattr(process, "tocsr"):
        # One row for each state and action, with the actions changing fastest.
        stacked = process.tocsr()
        action_count = costs.shape[1]
        matrices = [stacked[action::action_count] for action in range(action_count)]
    return DecisionArrays(
        matrices=[_convert_to_csr(matrix) for matrix in matrices],
        costs=costs,
        is_reward=cost is None,
    )
