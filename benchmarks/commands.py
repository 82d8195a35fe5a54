"""Time every command on a tiny input, a large one, and one ten times as large.

Usage: python commands.py QSD [NAME ...]

A cell is the wall time of the whole process. The last columns are for the largest
input: the seconds within the Rust library, the peak memory of the process, and the
seconds of the same call from Python, if the package is installed.
"""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from tables import is_selected, print_row

INPUT_SCRIPT = Path(__file__).with_name("command_inputs.py")
TINY_SIZE = 20
TIMEOUT_SECONDS = 120
# The suffix of a time, by exit status. `timeout` exits with 124.
STATUS_SUFFIXES = {0: "", 2: " (refused)", 3: " (not converged)", 124: " (timeout)"}
PYTHON_CALL_SCRIPT = """
import json, sys, time, qsd
command, path, options = json.loads(sys.argv[1])
start_time = time.perf_counter()
getattr(qsd, command)(path, **options)
print(time.perf_counter() - start_time)
"""


class Job(NamedTuple):
    """A command, the name and size of its input, and its options."""

    command: str
    input_name: str
    size: int
    options: dict[str, Any]


class Measurement(NamedTuple):
    """The result of one process."""

    formatted_seconds: str  # with a suffix unless the process succeeded
    stdout: str
    peak_megabytes: int


def create_job(command: str, input_name: str, size: float, **options: Any) -> Job:
    """Return a job; `size` may be written in scientific notation."""
    return Job(command, input_name, int(size), options)


METHODS = "power vanilla projection polyak actor-critic natural-actor fleming-viot"
JOBS = [
    create_job("solve", "bursts", 1e5),
    create_job("solve", "bursts", 1e5, output="qsd.json"),
    create_job("solve", "bursts", 1e5, output="qsd.csv"),
    create_job("solve", "bursts", 1e5, plot="qsd.png"),
    create_job("solve", "predation", 100),
    create_job("solve", "seirs", 3e4),
    create_job("solve", "scattered", 1e5),
    create_job("solve", "stages", 1e5),
    create_job("solve", "sheet", 4e5),
    create_job("solve", "network", 1e4),
    *(create_job("solve", "scattered", 1e4, method=name) for name in METHODS.split()),
    create_job("solve", "bursts", 100, family="autoregressive"),
    create_job("analyze", "bursts", 1e5),
    create_job("analyze", "bursts", 1e4, plot="survival.png"),
    create_job("analyze", "bursts", 1e5, sensitivity=True),
    create_job("analyze", "bursts", 1e5, target="x=5", output="times.csv"),
    create_job("analyze", "predation", 100),
    create_job("analyze", "seirs", 1e4),
    create_job("analyze", "scattered", 1e4),
    create_job("analyze", "stages", 1e4),
    create_job("analyze", "sheet", 4e5),
    create_job("mdp", "harvest", 1e4),
    create_job("mdp", "harvest", 1e4, discount=0.99),
    create_job("mdp", "harvest", 1e4, discount=0.99, method="value-iteration"),
    create_job("mdp", "harvest", 100, discount=0.9, method="q-learning"),
    create_job("mdp", "harvest", 100, method="r-learning"),
    create_job("sweep", "bursts", 1e3, vary="r=1:2:0.01", out="sweep"),
    create_job("convert", "bursts", 1e5, output="copy.mtx"),
]


def format_flags(options: dict[str, Any]) -> list[str]:
    """Return `options` as command-line flags."""
    return [
        f"--{name}" if value is True else f"--{name}={value}"
        for name, value in options.items()
    ]


def measure_process(arguments: list[str], directory: Path) -> Measurement:
    """Run the command line `arguments` in `directory`, with a timeout."""
    # A sweep would otherwise resume from the previous run.
    shutil.rmtree(directory / "sweep", ignore_errors=True)
    start_time = time.perf_counter()
    with subprocess.Popen(
        ["timeout", str(TIMEOUT_SECONDS), *arguments],
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        stdout = process.stdout.read() if process.stdout else ""
        _, wait_status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start_time
    suffix = STATUS_SUFFIXES.get(os.waitstatus_to_exitcode(wait_status), " (failed)")
    return Measurement(f"{seconds:.2g}{suffix}", stdout, usage.ru_maxrss // 1024)


def write_input(input_name: str, directory: Path, size: int) -> str:
    """Write an input in `directory`, and return its path.

    A child's peak memory starts from its parent's, so another process does the work.
    """
    command = [sys.executable, str(INPUT_SCRIPT), input_name, str(directory), str(size)]
    return subprocess.check_output(command, text=True).strip()


def format_library_seconds(stdout: str) -> str:
    """Return the total of the times in qsd's JSON output, or "" if there is none."""
    seconds = sum(json.loads(stdout)["seconds"].values()) if stdout else 0
    return f"{seconds:.2g}" if seconds else ""


def time_python_call(job: Job, input_path: str, directory: Path) -> str:
    """Return the formatted time of `job` through the Python package."""
    call = json.dumps([job.command, input_path, job.options | {"summary": True}])
    command = [sys.executable, "-c", PYTHON_CALL_SCRIPT, call]
    stdout = measure_process(command, directory).stdout
    return f"{float(stdout):.2g}" if stdout else "failed"


def print_job_row(qsd_binary: str, name: str, job: Job) -> None:
    """Print the measurements of `job` at its three sizes."""
    cells = [f"`{name}`", f"{job.size:.0e}".replace("e+0", "e")]
    flags = format_flags(job.options)
    if job.command != "convert":
        flags += ["--json", "--summary"]
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        for size in (TINY_SIZE, job.size, 10 * job.size):
            input_path = write_input(job.input_name, directory, size)
            command = [qsd_binary, job.command, input_path, *flags]
            measurement = measure_process(command, directory)
            cells.append(measurement.formatted_seconds)
        cells.append(format_library_seconds(measurement.stdout))
        cells.append(str(measurement.peak_megabytes))
        if measurement.stdout and importlib.util.find_spec("qsd"):
            cells.append(time_python_call(job, input_path, directory))
        else:
            cells.append("")
    print_row(*cells)


def main(qsd_binary: str, *filters: str) -> None:
    print("| command | size | tiny | that size | ten times | Rust | MB | Python |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for job in JOBS:
        name = " ".join([job.command, job.input_name, *format_flags(job.options)])
        if is_selected(name, filters):
            print_job_row(str(Path(qsd_binary).resolve()), name, job)
    print()


if __name__ == "__main__":
    main(*sys.argv[1:])
