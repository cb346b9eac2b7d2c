"""Timers, coroutines and a server.

The server is examples/kv_server with 1 GiB of 1000-byte values, which wrk replaces at random over
16 connections on loopback.
"""

import shutil
import sys
from pathlib import Path

from harness.jobs import Job
from harness.tables import at, figure, most, ratio, table, targets

LOAD = Path(__file__).parents[1] / "async/load.py"
TIMERS = ("random", "ascending", "tasks")


def measure_server(bench):
    servers = {"Windrow": "kv_server", "Boehm": "kv_server_boehm"}
    paths = {name: bench.build / "examples/kv_server" / file for name, file in servers.items()}
    if not shutil.which("wrk") or not all(path.exists() for path in paths.values()):
        bench.skip("the server needs wrk, libuv and Boehm")
        return
    size = ["--mib", max(1, round(1024 * bench.scale)), "--seconds", max(1, round(20 * bench.scale))]
    jobs = {
        name: Job([sys.executable, LOAD, path, *size], peer=name == "Boehm")
        for name, path in paths.items()
    }
    bench.compare("server", jobs)


def measure(bench):
    programs = bench.build / "bench/async"
    for row in bench.select(TIMERS):
        bench.compare(row, {"Timers": Job([programs / "timers", row])})
    for row in bench.select(["switch"]):
        bench.compare(row, {"Switch": Job([programs / "coroutines", row])})
    for row in bench.select(["parked"]):
        bench.compare(row, {n: Job([programs / "coroutines", row, n]) for n in ("0", "10000")})
    if bench.select(["server"]):
        measure_server(bench)


def columns_as_rows(rows, name, titles, corner):
    turned = {column: {"": figures} for column, figures in rows.get(name, {}).items()}
    measures = {title: figure("", key) for title, key in titles.items()}
    return table(turned, measures, means=False, corner=corner) if turned else ""


def report(rows):
    timers = {name: row for name, row in rows.items() if name in TIMERS}
    per_timer = figure("Timers", "timer_ns")
    if timers:
        measures = {"Arm, ns": figure("Timers", "arm_ns"), "Arm and fire, ns": per_timer}
        yield table(timers, measures, means=False, corner="A million timers")
    pauses = {"Median minor, ms": "minor_ms", "p99, ms": "p99_ms", "Longest, ms": "max_ms"}
    yield columns_as_rows(rows, "parked", pauses | {"Major cycles": "majors"}, "Parked coroutines")
    latency = {"Requests/s": "requests_per_s", "p50, ms": "p50_ms", "p99, ms": "p99_ms"}
    latency |= {"p99.9, ms": "p999_ms", "Longest, ms": "max_ms", "MiB": "server_mib"}
    yield columns_as_rows(rows, "server", latency, "Server")
    yield targets(
        ("A timer, ns", most(timers, per_timer), "under", 200),
        ("Added to a switch, ns", at(rows, "switch", figure("Switch", "added_ns")), "under", 20),
        ("Minor pause with coroutines", at(rows, "parked", ratio("10000", "0", "minor_ms")), "under", 1.1),
        ("p99 pause with coroutines, ms", at(rows, "parked", figure("10000", "p99_ms")), "under", 1),
        ("Server p99.9 over Boehm's", at(rows, "server", ratio("Windrow", "Boehm", "p999_ms")), "at most", 0.2),
    )
