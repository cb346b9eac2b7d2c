"""Weak references, finalizers and ephemerons.

Five million objects with weak references, finalizers or destructors, against Boehm's disappearing
links and finalizers. `pauses` churns beside a million live weak references. The chains are of
ephemerons, each value the next key, and run through memory in the named order. The short chain
has 100,000 links and fits in the cache. The long one, when shuffled, misses it at every link.
"""

from harness.jobs import Job
from harness.tables import against, at, figure, ratio, table, targets

SPEEDUPS = {"references": 3, "finalizers": 3, "destructors": 5}
ORDERS = ("forward", "backward", "shuffled")


def measure(bench):
    programs = bench.build / "bench/weak"
    for row in bench.select([*SPEEDUPS, "pauses"]):
        ours = Job([programs / "windrow", row, bench.scale])
        bench.compare(row, {"Windrow": ours, "Boehm": Job([programs / "boehm", row, bench.scale], peer=True)})
    for row in bench.select(ORDERS):
        count = max(1, round(100_000 * bench.scale))
        sizes = {"Short": count, "Long": 10 * count}
        bench.compare(row, {c: Job([programs / "ephemerons", row, n]) for c, n in sizes.items()})


def report(rows):
    chains = {name: row for name, row in rows.items() if name in ORDERS}
    others = {name: row for name, row in rows.items() if name not in ORDERS}
    p99 = figure("Windrow", "pause_99_ms")
    growth = ratio("Long", "Short", "collect_ms")
    if others:
        yield table(others, against("Windrow", "Boehm") | {"99% of pauses, ms": p99}, means=False)
    if chains:
        times = {"Collection, ms": figure("Short", "collect_ms"), "Ten times the length, ms": figure("Long", "collect_ms")}
        yield table(chains, times | {"Ratio": growth}, means=False, corner="Chain")
    yield targets(
        *(
            (f"Speed-up, {name}", at(rows, name, ratio("Boehm", "Windrow")), "at least", bound)
            for name, bound in SPEEDUPS.items()
        ),
        ("99% of pauses beside a million weak references, ms", at(rows, "pauses", p99), "under", 1),
        *((f"Ten times the ephemerons, {name} (about 10)", at(rows, name, growth), "at most", 15) for name in ORDERS),
    )
