"""Pauses.

The collector's own record, time to stop included: over the suite, and on the hash table grown to
400 MiB and 4 GiB of live data.
"""

from harness.tables import at, figure, most, table, targets
from harness.workloads import SUITE, Workload, job

TABLE_MIB = 2_000_000 * 104 / 2**20
SIZES = {"400MiB": 400, "4GiB": 4096}
WORKLOADS = SUITE | {name: Workload("table", scale=mib / TABLE_MIB) for name, mib in SIZES.items()}


def measure(bench):
    for name in bench.select(WORKLOADS):
        bench.compare(name, {"Windrow": job(bench, "windrow", WORKLOADS[name])})


def report(rows):
    percentiles = {f"{p}%, ms": figure("Windrow", f"pause_{p}_ms") for p in (50, 90, 99, 99.9, 100)}
    others = {"Collections": figure("Windrow", "collections"), "MiB": figure("Windrow", "rss")}
    yield table(rows, percentiles | others, means=False)
    p99 = percentiles["99%, ms"]
    small, large = (at(rows, name, p99) for name in SIZES)
    yield targets(
        ("99% of pauses, ms, worst", most(rows, p99), "under", 1),
        (
            "The same at 4 GiB over 400 MiB",
            large / small if small and large else None,
            "at most",
            1,
        ),
    )
