"""Maps.

Speed-up over GLib's GHashTable for each operation, and for one of each on every key. Memory is the
whole process's, the lists of keys included.
"""

from harness.jobs import Job
from harness.tables import figure, least, ratio, table, targets

KINDS = ("random", "counting", "objects", "strings")
COUNTS = {"1k": 1_000, "10m": 10_000_000}
ROWS = {f"{kind}-{size}": (kind, size) for size in COUNTS for kind in KINDS}
OPERATIONS = ("insert", "hit", "miss", "iterate", "remove", "total")


def measure(bench):
    program = bench.build / "bench/containers/maps"
    for row in bench.select(ROWS):
        kind, size = ROWS[row]
        count = max(1_000, round(COUNTS[size] * min(bench.scale, 1)))
        arguments = [kind, count, bench.scale]
        ours = Job([program, "windrow", *arguments])
        bench.compare(row, {"Windrow": ours, "GLib": Job([program, "glib", *arguments], peer=True)})


def report(rows):
    speedups = {name.title(): ratio("GLib", "Windrow", f"{name}_ns") for name in OPERATIONS}
    others = {"Total, ns": figure("Windrow", "total_ns"), "Memory ratio": ratio("Windrow", "GLib", "rss")}
    yield table(rows, speedups | others, means=False, corner="Keys")
    of_size = {size: {r: rows[r] for r in rows if ROWS[r][1] == size} for size in COUNTS}
    yield targets(
        *(
            (f"Total at {count:,} keys, worst", least(of_size[size], speedups["Total"]), "at least", 1)
            for size, count in COUNTS.items()
        )
    )
