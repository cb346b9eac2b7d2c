"""Speed against heap size.

Windrow under `growth=`, and Boehm under `GC_FREE_SPACE_DIVISOR` and, past what that can reach, an
initial heap of some times its default peak. Each cell is seconds, then peak MiB.
"""

from harness.tables import markdown, text
from harness.workloads import job, options

WORKLOADS = ("trees", "splay", "table", "documents")
GROWTHS = (25, 50, 100, 200, 400)
DIVISORS = (12, 6, 3, 1)
ENLARGEMENTS = (2, 4)


def measure(bench):
    for name in bench.select(WORKLOADS):
        jobs = {
            f"Windrow growth={g}": job(bench, "windrow", name, options(f"growth={g}"))
            for g in GROWTHS
        }
        for divisor in DIVISORS:
            jobs[f"Boehm divisor {divisor}"] = job(
                bench, "boehm", name, {"GC_FREE_SPACE_DIVISOR": divisor}
            )
        if (default := job(bench, "boehm", name)) and (
            trial := bench.recall(default) or bench.once(default)
        ):
            for times in ENLARGEMENTS:
                size = {"GC_INITIAL_HEAP_SIZE": f"{round(times * trial['rss'])}M"}
                jobs[f"Boehm heap x{times}"] = job(bench, "boehm", name, size)
        bench.compare(name, jobs)


def cell(figures):
    return figures and f"{text(figures['wall'])} in {text(figures['rss'])}"


def report(rows):
    settings = dict.fromkeys(setting for row in rows.values() for setting in row)
    lines = [[setting, *(cell(row.get(setting)) for row in rows.values())] for setting in settings]
    yield markdown(["Setting", *rows], lines)
