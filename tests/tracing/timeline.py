#!/usr/bin/env python3
"""Tests the timelines that `iket` writes: timeline.py CUTEC [TEST…]"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path
from typing import Any

CUTEC = Path(sys.argv.pop(1)).resolve()
HERE = Path(__file__).resolve().parent
ON = ("-D", "CUTEC_IKET=1")


class Timeline(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def cutec(self, *arguments: str | Path, **environment: str) -> str:
        result = subprocess.run(
            [CUTEC, *arguments, "--arch", "sm_90a"],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout + result.stderr

    def warps(self, name: str = "iket.json") -> dict[tuple[str, str], list[Any]]:
        """The events of each, by the names of its block and itself."""
        events, names, warps = json.loads((self.folder / name).read_text()), {}, defaultdict(list)
        for event in events:
            if event["ph"] == "M":
                names[event["pid"], event["name"] == "thread_name" and event["tid"]] = event["args"]
        for event in sorted([each for each in events if "ts" in each], key=lambda each: each["ts"]):
            block, warp = (names[event["pid"], tid]["name"] for tid in (False, event["tid"]))
            warps[block.partition(", SM")[0], warp].append(event)
        return warps

    def test_each_warp_has_its_events(self) -> None:
        self.assertIn("True", self.cutec("run", HERE / "events.cute", *ON))
        warps = self.warps()
        blocks = [f"kernel, launch {n}, block ({x}, 0, 0)" for n in (1, 2) for x in (0, 1)]
        self.assertEqual(sorted(warps), [(b, f"warp {w}") for b in blocks for w in (0, 1)])
        for (_, warp), events in warps.items():
            lane = [each for each in events if each["name"] == "one lane"]
            self.assertEqual([each["args"]["payload"] for each in lane], [32 * int(warp[-1]) + 5])
            rest = [each for each in events if each not in lane]
            expected: list[tuple[Any, ...]] = [("B", 'all "of" it')]
            for i in range(40):
                expected += [("b", "pass", i), ("e", "pass", -i - 1)]
            expected += [("i", "number", n) for n in (0.25, "inf", 1, -(2**40), 2**63)]
            found = [(each["ph"], each["name"], *each.get("args", {}).values()) for each in rest]
            self.assertEqual(found, [*expected, ("E", "")])
            starts, ends = ([each["id2"] for each in rest if each["ph"] == ph] for ph in "be")
            self.assertEqual(starts, ends)
            self.assertEqual(len({each["local"] for each in starts}), 40)

    def test_the_option_of_one_compile(self) -> None:
        self.cutec("run", HERE / "events.cute", "-D", "OPTIONS=iket", CUTEC_IKET_FILE="other.json")
        self.assertEqual(len(self.warps("other.json")), 8)

    def test_a_full_buffer_drops_only_events(self) -> None:
        options = (*ON, "-D", "PASSES=8000")
        output = self.cutec("run", HERE / "events.cute", *options, CUTEC_IKET_MIB="1")
        self.assertIn("True", output)
        self.assertIn("raise CUTEC_IKET_MIB", output)
        self.assertGreater(sum(map(len, self.warps().values())), 2 * 60_000)

    def test_it_is_free_when_off(self) -> None:
        self.cutec("run", HERE / "events.cute")
        self.assertEqual(list(self.folder.iterdir()), [])
        self.cutec(HERE / "events.cute", "-o", "off")
        self.cutec(HERE / "events.cute", "-o", "bare", "-D", "BARE=1")
        off, bare = ((self.folder / each / "events.h").read_text() for each in ("off", "bare"))
        self.assertEqual(off, bare)

    def test_the_steps_of_tasks(self) -> None:
        self.cutec("run", HERE / "tasks.cute", *ON, "-I", HERE.parent / "files/tasks")
        names = [[each["name"] for each in events] for _, events in sorted(self.warps().items())]
        self.assertEqual(names, [["ring.put", ""] * 2, ["ring.wait", ""] * 2])


if __name__ == "__main__":
    unittest.main()
