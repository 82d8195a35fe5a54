"""Results, whose attributes are the keys of the command line's JSON."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._native import Law, NativeResult

Array = NDArray[np.float64]


class ConvergenceWarning(UserWarning):
    """A method did not converge, so the result is only its best estimate."""


class Result:
    """Lists of numbers are NumPy arrays, and an infinite time is `inf`."""

    stop_reason: str
    diagnostics: list[str]
    notes: list[str]
    seconds: dict[str, float]

    def __init__(self, native: NativeResult) -> None:
        # An unpickled result has no native object, and holds its values itself.
        self._native: NativeResult | None = native
        message = native.get_convergence_warning()
        if message is not None:
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    if not TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any:
            try:
                value = self.__dict__["_native"].get_value(key)
            except (KeyError, AttributeError):
                raise AttributeError(f"this result has no {key!r}") from None
            self.__dict__[key] = value
            return value

    def keys(self) -> list[str]:
        """Returns the names of its values."""
        if self._native:
            return self._native.get_keys()
        return list(vars(self)["_keys"])

    def to_dict(self) -> dict[str, Any]:
        """Returns all of its values."""
        return {key: getattr(self, key) for key in self.keys()}

    def _get_distribution(self) -> Law | None:
        if self._native:
            return self._native.get_distribution()
        distribution: Law | None = vars(self)["_law"]
        return distribution

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.keys()})

    def __repr__(self) -> str:
        if self._native:
            return self._native.format_report()
        return str(vars(self)["_report"])

    def __getstate__(self) -> dict[str, Any]:
        return self.to_dict() | {
            "_keys": self.keys(),
            "_report": repr(self),
            "_law": self._get_distribution(),
            "_native": None,
        }


class Solution(Result):
    """A QSD. Which attributes it has depends on the model and the method."""

    time: str
    method: str
    converged: bool
    relative_error: float | None
    state_count: int | None
    states: list[str]
    qsd: Array
    log10_qsd: Array
    decay_rate: float | None
    log10_decay_rate: float | None
    log10_decay_rate_bounds: Array
    mean_time_to_absorption: float | None
    log10_mean_time_to_absorption: float | None
    means: dict[str, float]
    variances: dict[str, float]
    marginals: dict[str, dict[str, Any]]
    spectral_gap: float | None
    log10_spectral_gap: float | None
    spectral_gap_at_least: float | None
    log10_spectral_gap_at_least: float | None
    class_count: int
    depends_on_start: bool
    period: int
    right_vector: Array
    log10_right_vector: Array
    transitions: int
    simulated_time: float
    standard_errors: dict[str, float]
    variance_standard_errors: dict[str, float]
    accuracy: dict[str, Any]

    @property
    def law(self) -> Law | None:
        """The trained distribution, if the family was autoregressive."""
        return self._get_distribution()


class Analysis(Result):
    """A chain's classes and times, and whatever else was asked."""

    time: str
    state_count: int
    class_count: int
    start: str | None
    states: list[str]
    classes: list[dict[str, Any]]
    absorption_time: dict[str, Any]
    absorbed_in: dict[str, float]
    log10_absorbed_in: dict[str, float]
    mean_absorption_time: Array
    log10_mean_absorption_time: Array
    mean_time_to_closed_class: Array
    log10_mean_time_to_closed_class: Array
    absorption_probability: dict[str, Array]
    log10_absorption_probability: dict[str, Array]
    expected_time: Array
    log10_expected_time: Array
    settling: dict[str, float] | None
    survival_curve: dict[str, Array]
    targets: list[str]
    hitting_time: dict[str, float]
    hitting_probability: Array
    log10_hitting_probability: Array
    mean_hitting_time: Array
    log10_mean_hitting_time: Array
    mean_hitting_time_if_hit: Array
    log10_mean_hitting_time_if_hit: Array
    return_probability: Array
    log10_return_probability: Array
    mean_recurrence_time: Array
    log10_mean_recurrence_time: Array
    first_passage: Array
    log10_first_passage: Array
    at: float
    survival: float
    log10_survival: float
    distribution: Array
    log10_distribution: Array
    conditioned: Array | None
    log10_conditioned: Array | None
    cost: dict[str, float]
    average_cost: Array
    total_cost: Array
    log10_total_cost: Array
    decay_rate: float
    log10_decay_rate: float
    sensitivity: dict[str, Any]
    accuracy: dict[str, str]


class Decision(Result):
    """A policy and its values."""

    objective: str
    discount: float | None
    kind: str
    method: str
    converged: bool
    state_count: int
    mean_value: float
    states: list[str]
    policy: list[str | dict[str, float] | None]
    values: Array
    log10_values: Array
    bias: Array
    evaluations: int
    sweeps: int
    error_bound: float | None
    transitions: int
    relative_error: float
    optimal: bool
    learning_curve: dict[str, Any]
    exact_values: Array
    policy_values: Array
    accuracy: dict[str, str]


class Sweep(Result):
    """One entry for each point, with the last parameter changing fastest."""

    converged: bool
    point_count: int
    pending: int
    failed: int
    resumed: int
    parameters: dict[str, Array]
    log10_decay_rate: Array
    means: dict[str, Array]
    standard_errors: dict[str, Array]
    log10_decay_rate_below: Array
    relative_error: Array
    status: list[str]

    def columns(self) -> dict[str, Any]:
        """Returns the main columns of sweep.csv, for `pandas.DataFrame`."""
        means = {f"mean_{name}": values for name, values in self.means.items()}
        rates = {"log10_decay_rate": self.log10_decay_rate}
        return {**self.parameters, **rates, **means, "status": self.status}
