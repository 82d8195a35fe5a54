"""Time calls to the installed `qsd` package, beside the Rust solve inside each."""

import timeit
from typing import Any, NamedTuple

import numpy as np
import qsd
import scipy.sparse as sp

from tables import print_row

REPEAT_COUNT = 3


class Timing(NamedTuple):
    """The seconds of one Python call, and the part of them spent in Rust."""

    call_seconds: float
    rust_seconds: float


def build_sis_rates(population: int, r0: float) -> sp.csr_array:
    """Return the transition rates of an SIS epidemic on 0 to `population` cases."""
    cases = np.arange(population + 1.0)
    infection_rates = r0 * cases * (population - cases) / population
    return sp.diags_array([infection_rates[:-1], cases[1:]], offsets=[1, -1]).tocsr()


def build_generator(rates: sp.csr_array) -> sp.csr_array:
    """Return the generator whose off-diagonal entries are `rates`."""
    return (rates - sp.diags_array(rates.sum(axis=1))).tocsr()


def build_product_generator(population: int) -> sp.csr_array:
    """Return two independent epidemics, absorbed at the extinction of either."""
    rates = sp.kronsum(
        build_sis_rates(population, 1.5), build_sis_rates(population, 1.6)
    )
    has_cases = np.arange(population + 1) > 0
    is_transient = np.kron(has_cases, has_cases)
    return build_generator(sp.diags_array(is_transient * 1.0) @ rates)


def time_calls(matrix: Any, call_count: int) -> Timing:
    """Return the mean time of `call_count` solves of `matrix`."""
    start_time = timeit.default_timer()
    for _ in range(call_count):
        answer = qsd.solve(matrix)
    call_seconds = (timeit.default_timer() - start_time) / call_count
    return Timing(call_seconds, sum(answer.seconds.values()))


def main() -> None:
    small_generator = build_generator(build_sis_rates(50, 1.5))
    cases = [
        ("50 states, NumPy", small_generator.toarray(), 2000),
        ("50 states, SciPy", small_generator, 2000),
        ("1e6 states in a line", build_generator(build_sis_rates(10**6, 1.5)), 1),
        ("1e6 states in a square", build_product_generator(1000), 1),
    ]
    print("| chain | whole call, s | Rust's solve, s |\n|---|--:|--:|")
    for name, matrix, call_count in cases:
        fastest = min(time_calls(matrix, call_count) for _ in range(REPEAT_COUNT))
        print_row(name, f"{fastest.call_seconds:.3g}", f"{fastest.rust_seconds:.3g}")


if __name__ == "__main__":
    main()
