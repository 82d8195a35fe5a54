"""Spread a sweep over a Dask cluster.

    python dask_sweep.py MODEL.toml [SCHEDULER_ADDRESS]

Without an address it starts a cluster on this machine. The model's path must be the
same on every worker. Results come back pickled, so no shared directory is needed.
"""

import sys

import numpy as np
from dask.distributed import Client, LocalCluster

import qsd


def solve_on_cluster(
    client: Client, model: str, r0_values: list[float]
) -> list[qsd.Solution]:
    """Solves `model` at each R0, on one thread each since Dask uses every core."""
    tasks = [
        client.submit(qsd.solve, model, set={"R0": r0}, summary=True, threads=1)
        for r0 in r0_values
    ]
    return list(client.gather(tasks))


def main(model: str, address: str | None = None) -> None:
    r0_values = np.linspace(1, 3, 21).tolist()
    cluster = address or LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with Client(cluster) as client:
        for r0, answer in zip(r0_values, solve_on_cluster(client, model, r0_values)):
            print(f"{r0:.1f}\t{answer.log10_mean_time_to_absorption:.6f}")
    if not isinstance(cluster, str):
        cluster.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
