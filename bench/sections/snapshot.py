"""A heap snapshot of 1 GiB.

Nodes of 16 bytes, all alive. The file goes in /tmp, and takes about 4 GiB there.
"""

from harness.tables import figure, most, table, targets
from harness.workloads import Workload, job


def measure(bench):
    for shape in bench.select(["tree", "graph"]):
        bench.compare(shape, {"Windrow": job(bench, "windrow", Workload("snapshot", shape))})


def report(rows):
    seconds = figure("Windrow", "snapshot_s")
    memory = figure("Windrow", "more_memory")
    measures = {
        "Snapshot, s": seconds,
        "More memory, %": memory,
        "File, MiB": figure("Windrow", "file_mib"),
        "Census, s": figure("Windrow", "census_s"),
    }
    yield table(rows, measures, means=False, corner="Shape")
    yield targets(
        ("Snapshot, s, worst", most(rows, seconds), "under", 30),
        ("More memory, %, worst", most(rows, memory), "under", 15),
    )
