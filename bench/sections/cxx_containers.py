"""C++ containers.

Operations on `wr::vector` and `wr::map` of pointers, beside `std::vector` and `std::unordered_map` on Boehm's
`gc_allocator`.
"""

from harness.tables import figure, least, ratio, table, targets
from harness.workloads import Workload, jobs

BACKENDS = {"Windrow": "cxx", "Boehm": "cxx-boehm"}
OPERATIONS = ("build", "stack", "shift", "assign", "sort", "merge", "find", "churn", "iterate")


def measure(bench):
    for name in bench.select(OPERATIONS):
        bench.compare(name, jobs(bench, BACKENDS, Workload("containers", name)))


def report(rows):
    speed = ratio("Boehm", "Windrow")
    measures = {
        "Windrow, s": figure("Windrow", "wall"),
        "Speed": speed,
        "CPU over Boehm's": ratio("Windrow", "Boehm", "cpu"),
        "Memory over Boehm's": ratio("Windrow", "Boehm", "rss"),
    }
    yield table(rows, measures, corner="Operation")
    yield targets(("Speed over Boehm's, least", least(rows, speed), "at least", 1))
