"""Converts a command's keywords to the plain values that its Rust request reads.

The requests define the keywords and their defaults. A keyword needs an entry here only
if Python accepts more forms of it than a number, a string, a path or a list of those.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from . import _native

Function = TypeVar("Function", bound=Callable[..., Any])

_DEFAULTS = _native.get_defaults()
# These keywords are shorthand for the entries of `set` that a graph needs.
_CONTACT_RATES = ("infection", "recovery")


def convert_labels(labels: Any) -> list[str]:
    """Returns one label, or an iterable of them, as a list of strings."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        return [str(labels)]
    return [str(label) for label in labels]


def _convert_value(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_convert_value(item) for item in value]
    return value


def _convert_policy(policy: Any) -> str | list[tuple[str, str, float]]:
    if isinstance(policy, (str, os.PathLike)):
        return str(os.fspath(policy))
    if not isinstance(policy, Mapping):
        return ",".join(str(action) for action in policy if action is not None)
    entries = []
    for state, choice in policy.items():
        probabilities = choice if isinstance(choice, Mapping) else {choice: 1}
        for action, probability in probabilities.items():
            if action is not None:
                entries.append((str(state), str(action), float(probability)))
    return entries


def _convert_grid(grid: Any) -> list[Any]:
    if not isinstance(grid, Mapping):
        return convert_labels(grid)
    return [
        f"{name}={values}"
        if isinstance(values, str)
        else {"name": name, "values": [float(value) for value in values]}
        for name, values in grid.items()
    ]


def _convert_shard(shard: tuple[int, int] | str) -> str:
    return "{}/{}".format(*shard) if isinstance(shard, tuple) else shard


def _convert_costs(costs: Mapping[Any, float]) -> list[tuple[str, float]]:
    return [(str(label), float(cost)) for label, cost in costs.items()]


def _convert_overrides(overrides: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(name, str(value)) for name, value in overrides.items()]


def _convert_column_map(column_map: Mapping[str, Any]) -> dict[str, str]:
    return {role: str(header) for role, header in column_map.items()}


def _convert_filter(conditions: Mapping[Any, Any]) -> dict[str, list[str]]:
    return {str(name): convert_labels(values) for name, values in conditions.items()}


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "absorbing": convert_labels,
    "column_map": _convert_column_map,
    "cost": _convert_costs,
    "filter": _convert_filter,
    "policy": _convert_policy,
    "set": _convert_overrides,
    "shard": _convert_shard,
    "start": str,
    "target": convert_labels,
    "vary": _convert_grid,
}


def convert_keywords(command: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the request of `command`. A keyword that is None gets its default."""
    defaults = _DEFAULTS[command]
    request = {}
    rates = {}
    for name, value in keywords.items():
        if name in _CONTACT_RATES and "set" in defaults:
            if value is not None:
                rates[name] = value
        elif name not in defaults:
            raise TypeError(f"{command}() got an unexpected keyword argument {name!r}")
        elif value is not None:
            request[name] = _CONVERTERS.get(name, _convert_value)(value)
    if rates:
        request["set"] = request.get("set", []) + _convert_overrides(rates)
    return request


def expand_signature(function: Function) -> Function:
    """Makes `help` and completion show the keywords that `**options` stands for."""
    signature = inspect.signature(function)
    parameters = dict(signature.parameters)
    del parameters["options"]
    defaults = _DEFAULTS[function.__name__]
    if "set" in defaults:
        defaults = defaults | dict.fromkeys(_CONTACT_RATES)
    for name, default in defaults.items():
        shown_default = None if default in ([], {}) else default
        keyword = inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=shown_default
        )
        parameters.setdefault(name, keyword)
    expanded = signature.replace(parameters=list(parameters.values()))
    function.__dict__["__signature__"] = expanded
    return function
