"""The cost of diagnostics.

Wall time with each option over wall time without it.
"""

import tempfile

from harness.tables import figure, mean, most, ratio, table, targets
from harness.workloads import SUITE, job, options

OPTIONS = {
    "log": "log",
    "trace": "trace={}/trace.json",
    "profile": "profile={}/profile",
    "verify": "verify",
}


def measure(bench):
    with tempfile.TemporaryDirectory() as directory:
        for name in bench.select(SUITE):
            jobs = {"Plain": job(bench, "windrow", name)}
            for column, option in OPTIONS.items():
                jobs[column] = job(bench, "windrow", name, options(option.format(directory)))
            bench.compare(name, jobs)


def report(rows):
    ratios = {column: ratio(column, "Plain") for column in OPTIONS}
    yield table(rows, {"Plain, s": figure("Plain", "wall")} | ratios)
    yield targets(
        ("log, mean", mean(rows, ratios["log"]), "under", 1.02),
        ("trace, mean", mean(rows, ratios["trace"]), "under", 1.02),
        ("profile, mean", mean(rows, ratios["profile"]), "under", 1.03),
        ("verify, mean", mean(rows, ratios["verify"]), "under", 10),
        ("verify, worst", most(rows, ratios["verify"]), "under", 10),
    )
