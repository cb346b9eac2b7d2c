"""The programs that people open these files with. scripts/install-readers installs them."""

import re
import shutil
import unittest

from formats import load_json, read_snapshot
from watching import MB, ODD_NAME, ROOT, Case, skip

READERS = ROOT / "tests/observe/readers"

if not (READERS / "node_modules").exists() or not shutil.which("go"):
    skip("the readers are not installed; run scripts/install-readers")


class Readers(Case):
    def read(self, kind, name):
        self.execute("node", READERS / "read.mjs", kind, name, "result.json")
        return load_json(self.directory / "result.json")

    def pprof(self, *flags):
        """Flat bytes by function, and the whole of what pprof printed."""
        text = self.execute("go", "tool", "pprof", "-unit=B", *flags, "p.pb").stdout
        rows = re.findall(r"^ *(\d+)B .*% +(\w+)$", text, re.M)
        return {function: int(size) for size, function in rows}, text

    def test_devtools_nests_the_trace(self):
        self.subject("trace=t.json", "cycles")
        seen = self.read("trace", "t.json")
        self.assertIn('a "thread"\ufffd', seen["threads"])
        self.assertEqual(seen["spans"]["/full pause"], 1)
        for span in ("minor pause/roots", "minor pause/mark", "full pause/sweep", "/mark slice"):
            self.assertIn(span, seen["spans"])

    def test_memlab_reads_the_snapshot(self):
        self.subject("", "graph", "s.heapsnapshot")
        seen = self.read("snapshot", "s.heapsnapshot")
        nodes = read_snapshot(self.directory / "s.heapsnapshot")
        self.assertEqual((seen["counts"]["entry"], seen["counts"][ODD_NAME]), (1000, 1))
        self.assertEqual(seen["bytes"], sum(node.size for node in nodes))
        self.assertEqual(seen["referrers"]["entry.next"], 999)
        for referrer in ("static variable.cache", "pointers.7", ODD_NAME + '."nodes":[\t'):
            self.assertIn(referrer, seen["referrers"])

    def test_pprof_reads_the_profile(self):
        self.subject("profile=p.pb,profile-interval=8K", "sites")
        allocated, _ = self.pprof("-top", "-sample_index=alloc_space")
        self.assert_near(allocated["site_thrice"], 96 * MB, 0.05)
        live, _ = self.pprof("-top")
        self.assertEqual(max(live, key=live.get), "add_entries")
        self.assertRegex(self.pprof("-tags")[1], r"%\): entry\n")
        self.assertRegex(self.pprof("-top", "-lines", "-symbolize=force")[1], r"subject\.c:\d+")

    def test_pprof_reads_a_profile_of_libgc(self):
        self.gc_subject(["--profile=p.pb", "--profile-interval=8K"])
        allocated, _ = self.pprof("-top", "-sample_index=alloc_space")
        self.assert_near(allocated["site_chains"], 32 * MB, 0.05)


unittest.main()
