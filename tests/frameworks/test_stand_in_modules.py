import subprocess
import sys
import unittest
from pathlib import Path


def printed_by(name: str) -> list[str]:
    command = [
        sys.executable,
        "-m",
        "cutec",
        "--sim",
        "sm_90a",
        str(Path(__file__).parent / "programs" / name),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


class Modules(unittest.TestCase):
    def test_jax(self) -> None:
        expected = [
            "(?{div=8},?{div=16},?{div=32}):(?{i64 div=512},?{i64 div=32},1)",
            "(8,16,32):(32,256,1)",
            "(?{div=4},?{div=8},?{div=16}):(1,?{i64 div=4},?{i64 div=32})",
            "(?{div=4},?{div=32},?{div=2}):(?{i64 div=32},1,?{i64 div=128})",
            "(0, 2, 1) (1, 0, 2)",
            "float8_e4m3fn",
        ]
        self.assertEqual(printed_by("cutlass_jax.py"), expected)

    def test_testing(self) -> None:
        self.assertEqual(printed_by("cutlass_testing.py"), ["True 15 1", "500", "True"])

    def test_pytree(self) -> None:
        self.assertEqual(printed_by("cutlass_pytree.py"), ["[6, 11]"])

    def test_addresses_as_numbers(self) -> None:
        expected = ["[0, 2, 4] [20, 22, 24]", "[0, 4, 8]", "[0, 8, 16]", "True", "True", "True"]
        self.assertEqual(printed_by("address_tables.py"), expected)
