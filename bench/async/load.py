"""Fills a kv_server, loads it on loopback with wrk, and prints figures as name=value."""

import argparse
import http.client
import json
import resource
import subprocess
import sys
from pathlib import Path


def collections(url):
    client = http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)
    client.request("GET", "/stats")
    return json.load(client.getresponse())["collections"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server")
    parser.add_argument("--mib", type=int, default=1024, help="live values in all")
    parser.add_argument("--size", type=int, default=1000, help="bytes in each value")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--connections", type=int, default=16)
    options = parser.parse_args()
    keys, size = str((options.mib << 20) // options.size), str(options.size)

    command = [options.server, "--port", "0", "--fill", keys, "--fill-size", size]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().removeprefix("listening on ").strip()
            if not url:
                sys.exit("the server did not start")
            before = collections(url)
            load = ["wrk", "-t1", f"-c{options.connections}", f"-d{options.seconds}s"]
            load += ["--timeout=10s", "-s", Path(__file__).with_name("replace.lua"), url]
            output = subprocess.check_output([*load, "--", keys, size], text=True)
            output += f"collections={collections(url) - before}\n"
        finally:
            server.terminate()
    figures = [line for line in output.splitlines() if "=" in line]
    print(*figures, sep="\n")
    print(f"server_mib={resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f}")
    if "errors=0" not in figures or server.returncode != 0:
        sys.exit("some requests failed, or the server did")


if __name__ == "__main__":
    main()
