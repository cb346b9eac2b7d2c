"""Movable types and tagged words.

The suite with movable types and precise frames, and with tagged words, over the same with fixed
types, pointer masks and conservative roots.
"""

from harness.tables import figure, mean, ratio, table, targets
from harness.workloads import SUITE, compare_all

BACKENDS = {"Fixed": "windrow", "Movable": "windrow-movable", "Tagged": "windrow-tagged"}


def measure(bench):
    compare_all(bench, BACKENDS, SUITE)


def report(rows):
    ratios = {
        f"{column}, {title}": ratio(column, "Fixed", name)
        for column in ("Movable", "Tagged")
        for title, name in (("time", "wall"), ("CPU", "cpu"), ("memory", "rss"))
    }
    yield table(rows, {"Fixed, s": figure("Fixed", "wall")} | ratios)
    yield targets(
        ("Movable, time, mean", mean(rows, ratios["Movable, time"]), "at most", 1.15),
        ("Tagged, time, mean", mean(rows, ratios["Tagged, time"]), "at most", 1.1),
    )
