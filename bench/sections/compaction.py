"""Compaction.

1 GiB of 32-byte movable objects is thinned at random to a tenth, and then `wr_compact` runs.
Resident sizes are those of the whole process.
"""

from harness.tables import figure, table, targets
from harness.workloads import Workload, job


def measure(bench):
    for name in bench.select(["compaction"]):
        bench.compare(name, {"Windrow": job(bench, "windrow-movable", Workload(name))})


def report(rows):
    measures = {
        "Live, MiB": figure("Windrow", "live_mib"),
        "Resident before, MiB": figure("Windrow", "before_mib"),
        "Resident after, MiB": figure("Windrow", "after_mib"),
        "Time, ms": figure("Windrow", "compact_ms"),
    }
    yield table(rows, measures)
    found = rows["compaction"]["Windrow"]
    yield targets(
        ("Resident after, MiB", found["after_mib"], "under", 1.3 * found["live_mib"] + 32)
    )
