"""Limits.

Time is to make the heaps, threads or tree. For a spike it is from dropping 1 GiB until under 32 MiB
are resident. The row live-16g needs 18 GiB of memory, and runs only when --only names it.
"""

from harness.jobs import Job
from harness.tables import at, figure, table, targets
from harness.workloads import options

CASES = {
    "empty-heap": ("heaps", 1),
    "1000-heaps": ("heaps", 1000),
    "10000-heaps-freed": ("successive", 10000),
    "1000-threads": ("threads", 1000),
    "2000-types": ("types", 2000),
    "live-1.6g": ("live", 1638),
    "live-16g": ("live", 16384),
    "spike-idle": ("idle", 1024),
    "spike-light": ("light", 1024),
    "spike-no-helpers": ("light", 1024, "workers=0"),
}
TIME, USER, COLLECT, ADDED, METADATA, IDLE_CPU = (
    figure("Windrow", name)
    for name in ("ms", "user_ms", "collect_ms", "added_mib", "metadata_percent", "idle_cpu_ms")
)


def measure(bench):
    for name in bench.select(CASES):
        case, size, *settings = CASES[name]
        if name != "live-16g" or bench.options.only:
            argv = [bench.build / "bench/limits/limits", case, max(round(size * bench.scale), 1)]
            bench.compare(name, {"Windrow": Job(argv, options(*settings) if settings else {})})


def growth(rows, measure):
    small, large = (at(rows, name, measure) for name in ("live-1.6g", "live-16g"))
    return small and large and large / small


def report(rows):
    measures = {
        "Time, ms": TIME,
        "User CPU, ms": USER,
        "Full collection, ms": COLLECT,
        "Resident added, MiB": ADDED,
        "Metadata, %": METADATA,
        "CPU in an idle second, ms": IDLE_CPU,
    }
    yield table(rows, measures, means=False, corner="Case")
    yield targets(
        ("An empty heap starts in, ms", at(rows, "empty-heap", TIME), "under", 1),
        ("An empty heap adds, MiB", at(rows, "empty-heap", ADDED), "under", 1),
        ("10,000 freed heaps leave, MiB", at(rows, "10000-heaps-freed", ADDED), "under", 0.1),
        ("2,000 types on 8 threads, MiB", at(rows, "2000-types", ADDED), "under", 48),
        *((f"Metadata, {r}, %", at(rows, r, METADATA), "under", 6) for r in rows),
        ("Ten times the heap: time to build", growth(rows, TIME), "at most", 15),
        ("Ten times the heap: user CPU to build", growth(rows, USER), "at most", 15),
        ("Ten times the heap: time to collect", growth(rows, COLLECT), "at most", 15),
        *((f"{r} returns in, ms", at(rows, r, TIME), "under", 5000) for r in rows if "spike" in r),
    )
