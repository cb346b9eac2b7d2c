"""Short programs.

The main suite at a hundredth of its size, where start-up and the first few MiB are all there is.
"""

from harness.tables import least, mean, table, targets
from harness.workloads import SUITE, compare_all
from sections.suite import BACKENDS, MEASURES, SPEED_UP


def measure(bench):
    compare_all(bench, BACKENDS, SUITE, scale=0.01)


def report(rows):
    yield table(rows, MEASURES)
    yield targets(
        ("Speed-up, mean", mean(rows, SPEED_UP), "at least", 2),
        ("Speed-up, least", least(rows, SPEED_UP), "at least", 1),
        ("Memory ratio, mean", mean(rows, MEASURES["Memory ratio"]), "at most", 1.5),
    )
