"""The worst stall that the program sees.

The longest time between two operations, page faults and assists included; the median over runs.
The control reads the clock for a second and allocates nothing: its stalls are the machine's.
"""

import shutil
import subprocess
from pathlib import Path

from harness.jobs import Job
from harness.tables import at, figure, ratio, table, targets
from harness.workloads import Workload, job, jobs

UNDER_BOEHM = {"table": 30, "splay": 5, "ring": 5}
STALLS = ["--stalls"]


def build_go(bench):
    if not shutil.which("go"):
        bench.skip("Go, because there is no `go` on PATH")
        return None
    program = bench.build / "bench/go-latency"
    source = Path(__file__).resolve().parents[1] / "go"
    subprocess.run(["go", "build", "-buildvcs=false", "-o", program], cwd=source, check=True)
    return program


def measure(bench):
    go = build_go(bench)
    for name in bench.select(UNDER_BOEHM):
        ours = jobs(bench, {"Windrow": "windrow", "Boehm": "boehm"}, name, flags=STALLS)
        bench.compare(name, ours | {"Go": go and Job([go, name, f"{bench.scale:g}"], peer=True)})
    if control := job(bench, "mimalloc", Workload("idle"), flags=STALLS):
        control.peer = False  # the machine's noise is worth knowing only for this moment
        bench.compare("control", {"No collector": control})


def report(rows):
    columns = ("Windrow", "Boehm", "Go", "No collector")
    boehm, go = (ratio(peer, "Windrow", "stall_ms") for peer in ("Boehm", "Go"))
    stalls = {f"{column}, ms": figure(column, "stall_ms") for column in columns}
    yield table(rows, stalls | {"Boehm over Windrow": boehm, "Go over Windrow": go}, means=False)
    yield table(
        {name: row for name, row in rows.items() if name in UNDER_BOEHM},
        {f"{column}, s": figure(column, "wall") for column in columns}
        | {f"{column}, MiB": figure(column, "rss") for column in columns},
        means=False,
    )
    yield targets(
        *(
            (f"Boehm over Windrow, {n}", at(rows, n, boehm), "at least", b)
            for n, b in UNDER_BOEHM.items()
        ),
        *((f"Go over Windrow, {n}", at(rows, n, go), "at least", 2) for n in UNDER_BOEHM),
    )
