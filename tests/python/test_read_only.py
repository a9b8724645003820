"""A write to an `In` through its bare address is an error wherever it is sure."""

import unittest
from pathlib import Path

import cutec

SOURCE = Path(__file__).with_name("bare_addresses.cute")


class BareAddresses(unittest.TestCase):
    def test_only_the_writes_are_refused(self) -> None:
        lines = SOURCE.read_text().splitlines()
        refused = [number for number, line in enumerate(lines, 1) if line.endswith("# refused")]
        self.assertEqual(len(refused), 5)
        for kernel, line in enumerate(refused):
            with self.assertRaisesRegex(RuntimeError, f":{line}:5: error: cannot write to `x`"):
                cutec.load(SOURCE, arch="sm_90a", defines={"KERNEL": str(kernel)})
        reader = cutec.load(SOURCE, arch="sm_90a", defines={"KERNEL": str(len(refused))})
        self.assertEqual(reader.entry.parameter_names, ["x", "y", "n", "stream"])
