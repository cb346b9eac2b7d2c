"""Single calls.

Nanoseconds for each call in a loop. An allocation includes the cost of reclaiming its object.
"""

from harness.tables import markdown
from harness.workloads import INTERFACES, PEERS, Workload, jobs

BACKENDS = INTERFACES | PEERS
NATIVE = {column: backend for column, backend in INTERFACES.items() if backend != "libgc"}
PROGRAMS = {"allocate": BACKENDS, "calls": NATIVE}


def measure(bench):
    for name in bench.select(PROGRAMS):
        bench.compare(name, jobs(bench, PROGRAMS[name], Workload(name)))


def report(rows):
    columns = [column for column in BACKENDS if any(column in row for row in rows.values())]
    lines = [
        [call.removesuffix("_ns").replace("_", " "), *(row.get(c, {}).get(call) for c in columns)]
        for row in rows.values()
        for call in next(iter(row.values()))
        if call.endswith("_ns")
    ]
    yield markdown(["Call", *columns], lines)
