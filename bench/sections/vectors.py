"""Vectors.

Nanoseconds for each 8-byte element, and the ratio to an unchecked array that doubles with realloc.
"""

from harness.jobs import Job
from harness.tables import figure, most, ratio, table, targets

LENGTHS = {"10": 10, "100": 100, "1k": 1_000, "100k": 100_000, "10M": 10_000_000}
BOUNDS = {"data": 1.5, "pointers": 1.5}
ROWS = {f"{kind}-{size}".lower(): (kind, n) for kind in BOUNDS for size, n in LENGTHS.items()}
OPERATIONS = ("push", "index", "iterate")


def measure(bench):
    program = bench.build / "bench/containers/vectors"
    for row in bench.select(ROWS):
        arguments = [*ROWS[row], bench.scale]
        ours = Job([program, "windrow", *arguments])
        bench.compare(row, {"Windrow": ours, "realloc": Job([program, "realloc", *arguments], peer=True)})


def report(rows):
    ratios = {name: ratio("Windrow", "realloc", f"{name}_ns") for name in OPERATIONS}
    measures = {}
    for name in OPERATIONS:
        measures |= {f"{name.title()}, ns": figure("Windrow", f"{name}_ns"), f"{name.title()}, ratio": ratios[name]}
    memory = {f"{column}, MiB": figure(column, "rss") for column in ("Windrow", "realloc")}
    yield table(rows, measures | memory, means=False)
    of_kind = {kind: {r: rows[r] for r in rows if ROWS[r][0] == kind} for kind in BOUNDS}
    yield targets(
        *(
            (f"{name.title()}, {kind}, worst ratio", most(of_kind[kind], ratios[name]), "at most", bound)
            for kind, bound in BOUNDS.items()
            for name in OPERATIONS
        )
    )
