"""Time qsd beside its peers in one run, and print Markdown tables.

Usage: python compare.py XTASK CONDA_PYTHON [NAME ...]

`cargo xtask bench --peers` installs the peers and runs this. Only the rows whose
names contain one of the NAMEs are run; so are `samplers`, `accuracy`, `analysis`,
`networks` and `commands`.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import accuracy
import analysis
import run_peers
from exchange import BINARY_TYPE, Record, run_json_command, write_chains
from tables import is_selected, print_row

SCRIPT_DIRECTORY = Path(__file__).parent
THREAD_COUNT = 2
PEER_TIMEOUT_SECONDS = 400
# The maximum relative error of a correct result. The limit is looser for the peers.
MAX_QSD_ERROR = 1e-9
MAX_PEER_ERROR = 1e-6


class SolverBenchmark(NamedTuple):
    """One row of the table of exact solvers."""

    workload: str
    peers: str  # the fastest peers that can be correct, separated by spaces
    settings: str = ""  # KEY=VALUE overrides, separated by spaces
    repeat_count: int = 1

    def format_name(self) -> str:
        """Return the name of the row."""
        return f"{self.workload} {self.settings}".strip()


class NetworkBenchmark(NamedTuple):
    """One row of the table of contact processes."""

    graph: str
    node_count: int
    infection_rate: float
    simulated_time: float


SOLVER_BENCHMARKS = [
    SolverBenchmark("competition-1000-meta", "inv-mumps-amf inv-pardiso"),
    SolverBenchmark("competition-1000-mild", "inv-pardiso"),
    SolverBenchmark("sir-500", "inv-pardiso-md inv-mumps-amf", repeat_count=2),
    SolverBenchmark("contact-20", "slepc-ks eigs"),
    SolverBenchmark("three-species-60", "inv-pardiso gauss-seidel"),
    SolverBenchmark("three-species-100", "gauss-seidel"),
    SolverBenchmark("small-sweep", "eigh-tridiagonal", repeat_count=3),
    SolverBenchmark("wright-fisher-overdominant", "inv-getrf", repeat_count=7),
    SolverBenchmark("sis-1e6", "inv-gttrf", repeat_count=5),
    SolverBenchmark(
        "competition-300-mild", "inv-mumps-amf inv-pardiso-md", repeat_count=3
    ),
    SolverBenchmark(
        "competition-1000-meta", "inv-mumps-amf inv-pardiso", "box=700 k=350 shuffle=1"
    ),
    SolverBenchmark(
        "sir-500",
        "inv-pardiso-md inv-mumps-amf",
        "box=350 n=800 shuffle=1",
        repeat_count=2,
    ),
    SolverBenchmark("contact-16", "slepc-ks eigs", "sites=18 rate=1.9"),
    SolverBenchmark("contact-16", "slepc-ks eigs", "sites=18 shuffle=1"),
    SolverBenchmark("three-species-60", "inv-pardiso", "box=48 k=30 c=0.3 shuffle=1"),
]

NETWORK_BENCHMARKS = [
    NetworkBenchmark("ring", 1000, infection_rate=1.75, simulated_time=3000),
    NetworkBenchmark("scale-free", 100_000, infection_rate=0.15, simulated_time=100),
]


def time_qsd(xtask: str, benchmark: SolverBenchmark) -> Record:
    """Return the time and memory of qsd, with the same error measures as a peer's."""
    problems = run_peers.load_problems(benchmark.workload, benchmark.settings.split())
    with tempfile.TemporaryDirectory() as directory:
        chains_path = Path(directory, "chains")
        solutions_path = Path(directory, "solutions")
        write_chains([problem.chain for problem in problems], chains_path)
        job = ["time", "solve", chains_path, solutions_path, benchmark.repeat_count]
        record = run_json_command(xtask, f"--threads={THREAD_COUNT}", *job)
        rows = np.fromfile(solutions_path, BINARY_TYPE).reshape(len(problems), -1)
    solutions = [run_peers.Solution(decay_rate=row[0], qsd=row[1:]) for row in rows]
    all_errors = list(map(run_peers.compute_errors, problems, solutions))
    for key in ("theta_flux_error", "balance_flux", "negatives"):
        record[key] = max(errors[key] or 0 for errors in all_errors)
    return record | {"status": "ok" if record["converged"] else "not converged"}


def time_peer(peer: str, benchmark: SolverBenchmark, conda_python: str) -> Record:
    """Return the record of `run_peers.py` for `peer`."""
    python = conda_python if "mumps" in peer or "slepc" in peer else sys.executable
    if not Path(python).exists():
        return {"peer": peer, "status": "not installed"}
    flags = [f"--set={setting}" for setting in benchmark.settings.split()]
    flags.append(f"--threads={THREAD_COUNT}")
    flags.append(f"--repeat={benchmark.repeat_count}")
    flags.append(f"--timeout={PEER_TIMEOUT_SECONDS}")
    script = SCRIPT_DIRECTORY / "run_peers.py"
    return run_json_command(python, script, benchmark.workload, peer, *flags)


def is_correct(record: Record, max_error: float) -> bool:
    """Return whether a run succeeded with a non-negative QSD and errors below `max_error`."""
    if record["status"] != "ok" or record["negatives"]:
        return False
    errors = (record["theta_flux_error"] or 0, record["balance_flux"])
    return all(float(error) < max_error for error in errors)


def print_solver_table(
    xtask: str, conda_python: str, benchmarks: list[SolverBenchmark]
) -> None:
    """Print the exact solver's time beside that of the fastest correct peer."""
    print("| workload | qsd, s | MB | fastest right peer | s | MB | speed-up |")
    print("|---|--:|--:|---|--:|--:|--:|")
    for benchmark in benchmarks:
        qsd_record = time_qsd(xtask, benchmark)
        records = [
            time_peer(peer, benchmark, conda_python) for peer in benchmark.peers.split()
        ]
        name = benchmark.format_name()
        if not is_correct(qsd_record, MAX_QSD_ERROR):
            name += " (**wrong**)"
        cells = [name, f"{qsd_record['wall_s']:.3g}", qsd_record["rss_mb"]]
        correct_records = [
            record for record in records if is_correct(record, MAX_PEER_ERROR)
        ]
        if correct_records:
            fastest = min(correct_records, key=lambda record: record["wall_s"])
            cells += [fastest["peer"], f"{fastest['wall_s']:.3g}", fastest["rss_mb"]]
            cells.append(f"{fastest['wall_s'] / qsd_record['wall_s']:.2f}")
        else:
            cells += ["none", "", "", ""]
        print_row(*cells)
    print()


def time_numba_sampler(figure: str, method: str) -> float:
    """Return the nanoseconds per transition of `method` in `sampling_baseline.py`."""
    has_long_tours = figure != "fig1" and method != "actor-critic"
    iteration_count = 10_000 if has_long_tours else 100_000
    script = SCRIPT_DIRECTORY / "sampling_baseline.py"
    record = run_json_command(
        sys.executable, script, figure, method, f"--iterations={iteration_count}"
    )
    return float(1e9 * record["seconds"] / record["transitions"])


def print_sampler_table(xtask: str) -> None:
    """Print the nanoseconds per transition of each sampler, in qsd and in Numba."""
    print("| figure | method | qsd, ns | Numba, ns | speed-up |\n|---|---|--:|--:|--:|")
    for figure in ("fig1", "fig4", "fig5"):
        qsd_record = run_json_command(xtask, "time", "samplers", figure)
        for method in ("vanilla", "projection", "polyak", "actor-critic"):
            qsd_nanoseconds = qsd_record[method]
            peer_nanoseconds = time_numba_sampler(figure, method)
            print_row(
                figure,
                method,
                f"{qsd_nanoseconds:.1f}",
                f"{peer_nanoseconds:.1f}",
                f"{peer_nanoseconds / qsd_nanoseconds:.1f}",
            )
    print()


def print_network_table(qsd_binary: Path) -> None:
    """Print the model time that is simulated per second, on one thread."""
    print("| graph | qsd | density | dynSIS | density | speed-up |")
    print("|---|--:|--:|--:|--:|--:|")
    script = SCRIPT_DIRECTORY / "network_baseline.py"
    for graph, node_count, infection_rate, simulated_time in NETWORK_BENCHMARKS:
        with tempfile.TemporaryDirectory() as directory:
            flags = [
                f"--infection={infection_rate}",
                f"--time={simulated_time}",
                f"--edges={Path(directory, 'edges.txt')}",
            ]
            try:
                peer_record = run_json_command(
                    sys.executable, script, graph, node_count, *flags
                )
            except subprocess.CalledProcessError:
                print("dynSIS did not run; it needs libgfortran5.", file=sys.stderr)
                break
            model_path = Path(directory, "model.toml")
            model_path.write_text(
                f'[contact]\nedges = "edges.txt"\ninfection = {infection_rate}'
            )
            qsd_record = run_json_command(
                qsd_binary, "solve", model_path, "--json", "--threads=1"
            )
        qsd_speed = qsd_record["simulated_time"] / qsd_record["seconds"]["solve"]
        peer_speed = peer_record["time_per_second"]
        print_row(
            f"{graph} of {node_count}, infection {infection_rate}",
            f"{qsd_speed:.0f}",
            f"{qsd_record['means']['infected'] / node_count:.3f}",
            f"{peer_speed:.0f}",
            f"{peer_record['last_density']:.3f}",
            f"{qsd_speed / peer_speed:.0f}",
        )
    print()


def main(xtask: str, conda_python: str, *filters: str) -> None:
    qsd_binary = Path(xtask).with_name("qsd")
    if is_selected("samplers", filters):
        print_sampler_table(xtask)
    if is_selected("accuracy", filters):
        accuracy.print_accuracy_table(qsd_binary)
    if is_selected("analysis", filters):
        analysis.print_analysis_tables(xtask)
    if is_selected("networks", filters):
        print_network_table(qsd_binary)
    if is_selected("commands", filters):
        script = SCRIPT_DIRECTORY / "commands.py"
        subprocess.run([sys.executable, script, qsd_binary], check=True)
    benchmarks = [
        benchmark
        for benchmark in SOLVER_BENCHMARKS
        if is_selected(benchmark.format_name(), filters)
    ]
    if benchmarks:
        print_solver_table(xtask, conda_python, benchmarks)


if __name__ == "__main__":
    main(*sys.argv[1:])
