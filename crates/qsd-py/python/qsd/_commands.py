"""The commands. Their keywords are the command line's flags, with underscores.

Invalid input raises ValueError. A method that does not converge returns its best
estimate, with `converged` false and a ConvergenceWarning.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from . import _native
from ._inputs import TaggedModel, convert_model, convert_process
from ._keywords import convert_keywords, expand_signature
from ._results import Analysis, Decision, Solution, Sweep

# From this size on, Python writes a float with an exponent and it is not a count.
_MAX_INTEGER_PARAMETER = 1e16


@expand_signature
def solve(
    model: Any, *, gap: bool = False, threads: int | None = None, **options: Any
) -> Solution:
    """Returns the QSD, its decay rate and the mean time to absorption.

    `model` is a NumPy array, a SciPy sparse matrix, a pandas DataFrame (a labelled
    matrix or an edge list), a file's path, or a NetworkX graph with `infection=`.
    Rows are the source states, and states without names are numbered from 1.
    """
    request = convert_keywords("solve", options)
    request["gap"] = bool(gap)
    return Solution(_native.solve(convert_model(model), request, threads))


@expand_signature
def analyze(model: Any, *, threads: int | None = None, **options: Any) -> Analysis:
    """Returns the classes, stationary distributions, and absorption and hitting times.

    `model` is as for `solve`. `cost` maps labels to costs.
    """
    request = convert_keywords("analyze", options)
    return Analysis(_native.analyze(convert_model(model), request, threads))


@expand_signature
def mdp(
    process: Any,
    *,
    cost: Any = None,
    reward: Any = None,
    threads: int | None = None,
    **options: Any,
) -> Decision:
    """Evaluates, optimises or learns a policy.

    `process` is a file's path, a DataFrame with that file's columns, or matrices:
    one for each action, or a single sparse one with a row for each state and action.
    Matrices come with a `cost` or a `reward` of shape (states, actions), which is NaN
    or infinite where an action is not allowed; both are numbered from 1.

    `policy` maps each state to an action, or to a dict of actions and probabilities.
    """
    request = convert_keywords("mdp", options)
    native_process = convert_process(process, cost, reward)
    return Decision(_native.mdp(native_process, request, threads))


def _convert_parameter(value: float | str) -> float:
    """Returns `value` as an int if it is one, since a function may use it as a size."""
    if isinstance(value, str):
        return int(value) if value.lstrip("-").isdigit() else float(value)
    is_count = value.is_integer() and abs(value) < _MAX_INTEGER_PARAMETER
    return int(value) if is_count else value


def _wrap_model_function(
    function: Callable[..., Any],
) -> Callable[[dict[str, float | str]], TaggedModel]:
    def build_model(values: dict[str, float | str]) -> TaggedModel:
        parameters = {name: _convert_parameter(value) for name, value in values.items()}
        return convert_model(function(**parameters))

    return build_model


@expand_signature
def sweep(
    model: Any,
    vary: Mapping[str, str | Iterable[float]] | str | Sequence[str],
    *,
    threads: int | None = None,
    **options: Any,
) -> Sweep:
    """Solves a model over a grid of its parameters.

    `model` is a TOML file, a NetworkX graph, or a function that takes the parameters
    as keywords and returns a matrix as for `solve`. `vary` is as in
    `{"R0": "1:3:0.1", "N": [100, 1000]}`. With `out`, finished points are stored in
    that directory, and the same call resumes.
    """
    request = convert_keywords("sweep", {"vary": vary, **options})
    source = _wrap_model_function(model) if callable(model) else convert_model(model)
    return Sweep(_native.sweep(source, request, threads))
