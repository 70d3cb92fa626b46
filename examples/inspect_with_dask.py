"""Spread a season's photos over a Dask cluster. Needs `pip install distributed`.

    python examples/inspect_with_dask.py PHOTOS REPORT [tcp://SCHEDULER:8786]

Without an address, it starts two workers on this computer. Each worker needs this package, and must see the photos
under the same path. Run it again to go on after an interruption.
"""

import sys

from distributed import Client, LocalCluster

from insulator_plugins import inspect_flight


def main(photos: str, report: str, scheduler: str | None = None) -> None:
    # With two threads, a worker decodes one photo while its model searches another.
    cluster = scheduler or LocalCluster(n_workers=2, threads_per_worker=2, dashboard_address=None)
    with Client(cluster) as client:
        done = inspect_flight(photos, report, executor=client.get_executor(pure=False))
    print(f"{len(done.photos)} photos, {len(done.findings)} findings, {len(done.repairs)} repairs")
    for repair in done.repairs:
        print(repair.tower, repair.id, repair.name)


if __name__ == "__main__":
    main(*sys.argv[1:])
