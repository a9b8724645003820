#!/usr/bin/env python3
"""Tests `cutec lsp` through a scripted client, and cutec.toml: protocol.py CUTEC [TEST…]"""

import json
import random
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import unquote

from lsp_client import Client

CUTEC = str(Path(sys.argv.pop(1)).resolve())
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
CURSOR = "‸"
RUNAWAY = "def spin():\n    while True:\n        pass\nspin()\n"
KERNEL = '''\
import cutlass.cute as cute
from cutlass import Float32, Int32
from cutec import In, export

@cute.jit
def tile(x, rows):
    """Views the first rows."""
    view = cute.make_tensor(x.iterator, cute.make_layout((rows, 8)))
    return view

@export
def entry(x: In[Float32, 64], n: Int32):
    small = tile(x, 2)
    large = tile(x, rows=4)
    total = 0
    for i in range(n):
        total = total + 1
'''


def position(before: str) -> dict[str, int]:
    lines = before.split("\n")
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}


def offset(text: str, place: Any) -> int:
    lines = text.split("\n")
    start = lines[place["line"]].encode("utf-16-le")[: 2 * place["character"]].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: place["line"]]) + len(start)


def covered(text: str, span: Any) -> str:
    return text[offset(text, span["start"]) : offset(text, span["end"])]


def edited(text: str, edits: Any) -> str:
    for edit in sorted(edits, key=lambda e: -offset(text, e["range"]["start"])):
        start, end = (offset(text, edit["range"][side]) for side in ("start", "end"))
        text = text[:start] + edit["newText"] + text[end:]
    return text


def marked(text: str, place: str) -> str:
    assert place.replace(CURSOR, "") in text
    return text.replace(place.replace(CURSOR, ""), place, 1)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = self.enterContext(tempfile.TemporaryDirectory(prefix="é space "))
        self.root = Path(folder).resolve()
        self.client = Client(CUTEC, self.root)
        self.addCleanup(self.client.close)
        if not isinstance(self, LifeCycle):
            self.client.initialize()

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / "draft").write_text(text)
        (self.root / "draft").replace(self.root / name)

    def check(self, text: str, name: str = "a.cute") -> Any:
        self.client.edit(name, text)
        return self.client.diagnostics(name)

    def send(self, method: str, text: str, **more: Any) -> Any:
        self.client.edit("a.cute", text.replace(CURSOR, ""))
        document = {"uri": self.client.uri("a.cute")}
        params = {"textDocument": document, "position": position(text.split(CURSOR)[0]), **more}
        return self.client.call(f"textDocument/{method}", params)

    def ask(self, method: str, text: str, **more: Any) -> Any:
        response = self.send(method, text, **more)
        self.assertNotIn("error", response)
        return response["result"]

    def cutec(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([CUTEC, *arguments], cwd=self.root, capture_output=True, text=True)


class LifeCycle(Case):
    def test_order_of_messages(self) -> None:
        client = self.client
        self.assertEqual(client.call("workspace/symbol")["error"]["code"], -32002)
        client.initialize()
        self.assertEqual(client.call("initialize")["error"]["code"], -32600)
        self.assertEqual(client.call("$/unknown")["error"]["code"], -32601)
        client.notify("$/unknown")
        earlier = client.start("workspace/symbol", {"query": ""})
        self.assertIsNone(client.call("shutdown")["result"])
        self.assertEqual(client.response(earlier)["result"], [])
        self.assertEqual(client.call("workspace/symbol")["error"]["code"], -32600)
        client.notify("exit")
        self.assertEqual(client.process.wait(), 0)

    def test_exit_without_shutdown(self) -> None:
        self.client.initialize()
        self.client.edit("a.cute", RUNAWAY)
        self.client.notify("exit")
        self.assertEqual(self.client.process.wait(), 1)

    def test_stdio_option(self) -> None:
        for command, status in [("lsp", 0), ("check", 2)]:
            self.assertEqual(self.cutec(command, "--stdio", "-h").returncode, status)

    def test_bad_messages(self) -> None:
        client = self.client
        client.initialize()
        for body, code in [(b"{", -32700), (b'"\xff"', -32700), (b"[]", -32600)]:
            client.write(body)
            self.assertEqual(client.response(None)["error"]["code"], code)
        client.notify("textDocument/didOpen", {"textDocument": 3})
        self.assertEqual(client.call("textDocument/hover")["error"]["code"], -32602)
        self.assertIsNone(self.ask("hover", "x = 1", position={"line": 2**40, "character": 99}))
        self.assertEqual(self.check("x = 1"), [])

    def test_a_long_program_is_not_taken_for_a_runaway(self) -> None:
        self.client.initialize()
        text = "for n in range(200_000): n + n\n" * 40 + "last = 6 * 7\n"
        self.assertIn("= 42", str(self.ask("hover", marked(text, "l‸ast"))))

    def test_a_runaway_in_the_library_ends_a_request(self) -> None:
        self.client.initialize()
        text = "first = 6 * 7\nsum(range(10**15))\n"
        self.assertIn("= 42", str(self.ask("hover", marked(text, "f‸irst"))))

    def test_a_runaway_program_blocks_nothing(self) -> None:
        client = self.client
        client.initialize()
        self.assertEqual([s["name"] for s in self.ask("documentSymbol", RUNAWAY)], ["spin"])
        self.assertEqual(self.check("x = 1\n"), [])
        self.assertEqual(client.unread, [], "the older check was not cancelled")
        client.edit("a.cute", RUNAWAY)
        params = {"textDocument": {"uri": client.uri("a.cute")}, "position": position("def s")}
        requests = [client.start("textDocument/hover", params) for _ in range(20)]
        for number in reversed(requests):
            client.notify("$/cancelRequest", {"id": number})
        responses = [client.response(number) for number in requests]
        self.assertEqual(responses[-1]["error"]["code"], -32800)
        self.assertIn("def spin()", str(self.ask("hover", marked(RUNAWAY, "def s‸pin"))))

    def test_requests_do_not_wait_for_a_loop_that_allocates(self) -> None:
        self.client.initialize()
        text = "kept = []\nsize = 64\nwhile True:\n    kept.append(str(7**4000)[:size])\n"
        self.assertIn("size: int = 64", str(self.ask("hover", marked(text, ":si‸ze"))))
        self.assertIn("'append'", str(self.ask("completion", marked(text, "kept.‸"))))
        self.assertEqual(self.client.unread, [], "the check ended first")


class Diagnostics(Case):
    def test_each_mistake_in_a_schedule(self) -> None:
        folder = EXAMPLES.parent / "tests/files/tasks"
        self.write("common.cute", (folder / "common.cute").read_text())
        text = (folder / "errors.cute").read_text()
        shown = set()
        for each in self.check(text):
            places = [note["location"] for note in each.get("relatedInformation", [])] + [each]
            shown |= {(place["range"]["start"]["line"], each["code"]) for place in places}
        for number, line in enumerate(text.splitlines()):
            if planted := re.search(r"# (?:error|warning): (\S+)", line):
                self.assertIn((number, planted[1]), shown)

    def test_byte_order_mark(self) -> None:
        text = "\ufeffx = 1; y = nothing\nz = missing\n"
        self.assertEqual(covered(text, self.check(text)[0]["range"]), "nothing")
        for place, name in [("x‸ =", "x"), ("‸y", "y"), ("‸z", "z")]:
            renamed = self.ask("rename", marked(text, place), newName="w")
            (edits,) = renamed["changes"].values()
            self.assertEqual(edited(text, edits), text.replace(name, "w"))

    def test_untitled_buffers(self) -> None:
        self.write("sizes.cute", "N = 1\n")
        self.enterContext(mock.patch.object(self.client, "uri", lambda name: f"untitled:x/{name}"))
        text = "from sizes import N\nM = N\nassert M == 2\n"
        self.assertIn("AssertionError", self.check(text)[0]["message"])
        (found,) = self.ask("definition", marked(text, "‸M =="))
        self.assertEqual(found["uri"], "untitled:x/a.cute")

    def test_same_as_check(self) -> None:
        wrong = KERNEL.replace("total + 1", "[1, 2][i]").replace("(rows, 8)", "rowz")
        for text in [KERNEL, wrong, KERNEL.replace("x, 2)", "x, "), KERNEL[:-9]]:
            self.write("b.cute", text)
            printed = self.cutec("check", "b.cute", "--diagnostics", "json").stderr.splitlines()
            self.assertEqual(bool(printed), text != KERNEL)
            self.assertEqual(
                [(d["code"], d["message"].split("\nhelp: ")[0]) for d in self.check(text)],
                [(d["code"], d["message"]) for d in map(json.loads, printed)],
            )

    def test_notes(self) -> None:
        text = KERNEL.replace("(rows, 8)", "nothing")
        note = self.check(text)[0]["relatedInformation"][0]
        self.assertEqual(covered(text, note["location"]["range"]), "tile(x, 2)")

    def test_positions_count_utf16(self) -> None:
        for ending in ["\n", "\r\n", "\r"]:
            (found,) = self.check(f"größe = 1{ending}x = ('😀é', nothing){ending}")
            self.assertEqual(found["range"]["start"], {"line": 1, "character": 12})
            self.assertEqual(found["range"]["end"], {"line": 1, "character": 19})

    def test_quick_fixes(self) -> None:
        for right, wrong in [
            ("make_layout", "make_layuot"),
            ("return view", "return viev"),
            ("rows=4", "rowz=4"),
            ("import cutlass.cute as cute\n", ""),
        ]:
            text = KERNEL.replace(right, wrong)
            context = {"diagnostics": self.check(text)}
            action = self.ask("codeAction", text, context=context)[0]
            (edits,) = action["edit"]["changes"].values()
            self.assertEqual(edited(text, edits), KERNEL)
            if wrong:
                self.assertEqual(self.ask("codeAction", "\n" + text, context=context), [])

    def test_quick_fixes_import_the_librarys_names(self) -> None:
        for name, titles in [
            ("Float32", ["Add `from cutlass import Float32`"]),
            ("const_expr", ["Add `from cutlass import const_expr`"]),
            ("Dim", ["Add `from cutec import Dim`"]),
            ("nothing", []),
        ]:
            actions = self.ask("codeAction", name, context={"diagnostics": self.check(name)})
            self.assertEqual([action["title"] for action in actions], titles)

    def test_imports_on_disk_and_in_buffers(self) -> None:
        self.write("sizes.cute", "N = 1\n")
        self.assertEqual(self.check("from sizes import N\nassert N == 1\n"), [])
        self.write("sizes.cute", "N = 2\n")
        self.assertEqual(self.client.diagnostics("a.cute")[0]["range"]["start"]["line"], 1)
        self.client.edit("sizes.cute", "N = 1\n")
        self.assertEqual(self.client.diagnostics("a.cute"), [])
        self.client.edit("sizes.cute", "\nN = (\n")
        self.assertIn("sizes.cute:2:", self.client.diagnostics("a.cute")[0]["message"])
        self.assertTrue(self.client.diagnostics("sizes.cute"))
        closed = {"textDocument": {"uri": self.client.uri("sizes.cute")}}
        self.client.notify("textDocument/didClose", closed)
        self.assertEqual(self.client.diagnostics("sizes.cute"), [])
        self.assertEqual(self.client.diagnostics("a.cute")[0]["range"]["start"]["line"], 1)

    def test_many_edits(self) -> None:
        for number in range(250):
            self.assertEqual(len(self.check(f"assert {number} % 2\n")), 1 - number % 2)


class ProjectFile(Case):
    SETTINGS = """\
arch = ["sm_80"]  # A comment
include = [
  'lib',
]
[defines]
TILE = 128
"NAME" = "a\\t\\u00e9 # b"
FAST = true
"""
    PROGRAM = """\
import _cutec, cutec
from helper import ONE
assert ONE == 1 and _cutec.target()[0] == 80
assert dict(cutec.defines) == {"TILE": "128", "NAME": "a\\té # b", "FAST": "1"}
"""

    def setUp(self) -> None:
        super().setUp()
        self.write("cutec.toml", self.SETTINGS)
        self.write("lib/helper.cute", "ONE = 1\n")
        self.write("src/a.cute", self.PROGRAM)

    def test_command_line(self) -> None:
        for command in [["check"], ["run", "--device", "sim"]]:
            self.assertEqual(self.cutec(*command, "src/a.cute").stderr, "")
        self.write("other/helper.cute", "ONE = 2\n")
        for option in ["--arch=sm_90a", "-DTILE=64", "-Iother"]:
            self.assertIn("AssertionError", self.cutec("check", "src/a.cute", option).stderr)
        self.write("src/k.cute", (EXAMPLES / "saxpy.cute").read_text())
        self.cutec("src/k.cute", "--emit=ptx", "--depfile=k.d", "-oout")
        self.assertIn("cutec.toml", (self.root / "k.d").read_text())
        self.assertIn(".target sm_80", next((self.root / "out").iterdir()).read_text())

    def test_server_follows_it(self) -> None:
        self.assertEqual(self.check(self.PROGRAM, "src/a.cute"), [])
        self.write("cutec.toml", self.SETTINGS.replace("128", "64"))
        self.assertEqual(self.client.diagnostics("src/a.cute")[0]["range"]["start"]["line"], 3)
        self.write("cutec.toml", "arch = 3")
        self.assertEqual(self.client.diagnostics("src/a.cute")[0]["code"], "project-file")

    def test_any_form_of_toml(self) -> None:
        self.write("src/shown.cute", "import cutec\nprint(sorted(cutec.defines.items()))\n")
        for text in ["defines.A = 1_024\ndefines.B = 0.1", "defines = { A = 0x400, B = 0.1 }"]:
            self.write("cutec.toml", text)
            result = self.cutec("run", "--device", "sim", "src/shown.cute")
            self.assertEqual(result.stdout, "[('A', '1024'), ('B', '0.1')]\n")

    def test_mistakes(self) -> None:
        for text, message in [
            ("arch = ['sm_1']", "unknown target 'sm_1'"),
            ("targets = []", "unknown setting `targets`"),
            ("arch = []\narch = []", "cannot redefine"),
            ("include = ['a", "end-of-file"),
            ('include = ["\\q"]', "unknown escape"),
            ("include = ['a' 'b']", "expected comma or closing"),
            ("[defines]\nA = [1]", "expected a string, a number"),
            ("[other]", "unknown setting `other`"),
        ]:
            self.write("cutec.toml", text)
            for command in [["check"], []]:
                result = self.cutec(*command, "src/a.cute")
                self.assertEqual(result.returncode, 1)
                self.assertIn(message, result.stderr)


class Values(Case):
    def hover(self, text: str, place: str) -> str:
        return str(self.ask("hover", marked(text, place))["contents"]["value"])

    def test_each_specialisation(self) -> None:
        self.assertRegex(
            self.hover(KERNEL, "return v‸iew"),
            r"(?s)tile \(a.cute:13\)\nview: Tensor = .*\(2,8\):\(1,2\).*:14\)\n.*\(4,8\):\(1,4\)",
        )
        self.assertIn("rows: int = 4  # static", self.hover(KERNEL, "x, r‸ows)"))
        self.assertIn("n: Int32  # run-time", self.hover(KERNEL, "range(n‸)"))

    def test_discarded_evaluations_of_a_loop_are_not_shown(self) -> None:
        shown = self.hover(KERNEL, "= t‸otal + 1")
        self.assertEqual(shown, "```python\ntotal: Int32  # run-time\n```")

    def test_functions(self) -> None:
        shown = self.hover(KERNEL, "= t‸ile")
        self.assertEqual(shown, "```python\ndef tile(x, rows)\n```\n\nViews the first rows.")

    def test_half_typed_file(self) -> None:
        broken = KERNEL.replace("total = 0", "total = small[")
        self.assertIn("(4,8):(1,4)", self.hover(broken, "l‸arge"))

    def test_text_stays_text(self) -> None:
        self.assertIn("````python\nß: str = '😀```'", self.hover("'😀'; ß = '😀```'", "‸ß"))

    def test_inlay_hints(self) -> None:
        hints = self.ask(
            "inlayHint", KERNEL, range={"start": position(""), "end": position(KERNEL)}
        )
        edits = [
            {"range": {"start": h["position"], "end": h["position"]}, "newText": h["label"]}
            for h in hints
        ]
        shown = edited(KERNEL, edits)
        self.assertIn("rows: 2 | 4)", shown)
        self.assertRegex(shown, r"small: tensor<.*\(2,8\):\(1,2\)> = ")
        self.assertIn("total = 0\n    for i: Int32 in", shown)

    def test_a_profile_shows_until_its_line_changes(self) -> None:
        text = (
            "import cutlass.cute as cute\nfrom cutec import array\nfrom cutlass import Int32\n"
            "@cute.kernel\ndef kernel(y):\n    y[cute.arch.thread_idx()[0] * 8] = 1\n"
            "@cute.jit\ndef main(y):\n    kernel(y).launch(block=32)\n"
            "if __name__ == '__main__':\n    main(array(Int32, [0] * 256))\n"
        )
        (self.root / "a.cute").write_text(text)
        self.assertEqual(self.cutec("run", "a.cute", "--profile").returncode, 0)
        for shown, count in (text, 1), (text.replace("* 8", "* 1"), 0):
            whole = {"start": position(""), "end": position(shown)}
            slow = [hint for hint in self.ask("inlayHint", shown, range=whole) if "tooltip" in hint]
            self.assertEqual(len(slow), count)
            for hint in slow:
                self.assertEqual(hint["position"]["line"], 5)
                self.assertIn("4 of 32 sectors used", hint["label"])


class Navigation(Case):
    SHAPES = """\
SIDE = 4
class Box:
    def __init__(self, width):
        self.width = width
    def area(self, scale=1):
        return self.width * SIDE * scale
def grow(size, by=1):
    return size + by
"""
    MAIN = """\
import shapes
from shapes import Box, grow, grow as enlarge
box = Box(width=shapes.SIDE)
total = ('😀', box.area(), grow(1, by=2), enlarge(2))
def unused(size):
    return [shapes.grow(size) for size in range(size)]
"""

    def setUp(self) -> None:
        super().setUp()
        self.write("shapes.cute", self.SHAPES)

    def defined(self, text: str, place: str) -> tuple[str, str]:
        (found,) = self.ask("definition", marked(text, place))
        path = Path(unquote(found["uri"].removeprefix("file://")))
        source = path.read_text() if path.exists() else text
        return path.name, source[offset(source, found["range"]["start"]) :].split("\n")[0]

    def renamed(self, place: str, name: str) -> dict[str, str]:
        changes = self.ask("rename", marked(self.MAIN, place), newName=name)["changes"]
        texts = {"a.cute": self.MAIN, "shapes.cute": self.SHAPES}
        return {
            file: edited(texts[file], edits)
            for uri, edits in changes.items()
            for file in [uri.split("/")[-1]]
        }

    def test_definitions(self) -> None:
        for place, expected in [
            ("box.a‸rea", "area(self, scale=1):"),
            ("e‸nlarge(2)", "grow(size, by=1):"),
            ("b‸y=2", "by=1):"),
            ("w‸idth=", "width):"),
            ("shapes.g‸row", "grow(size, by=1):"),
            ("import s‸hapes", "SIDE = 4"),
        ]:
            self.assertEqual(self.defined(self.MAIN, place), ("shapes.cute", expected))
        self.assertEqual(self.defined(self.MAIN, "range(s‸ize)"), ("a.cute", "size):"))

    def test_definitions_in_the_library(self) -> None:
        for place, start in [
            ("cute.make_l‸ayout", "make_layout("),
            ("cute.make_t‸ensor", "make_tensor("),
            ("x.it‸erator", "iterator"),
            ("@ex‸port", "export("),
        ]:
            file, line = self.defined(KERNEL, place)
            self.assertNotEqual(file, "a.cute")
            self.assertTrue(line.startswith(start), line)

    def test_definitions_of_modules(self) -> None:
        for text in [
            "from sh‸apes import grow",
            "from .shapes‸ import *",
            "import os, ‸shapes as s",
        ]:
            self.assertEqual(self.defined(text.replace(CURSOR, ""), text)[0], "shapes.cute")
        (found,) = self.ask("definition", "import cutlass.c‸ute.arch as arch")
        self.assertTrue(found["uri"].endswith("/cutlass/cute/__init__.cute"), found)
        self.assertEqual(self.ask("definition", "from no‸where import x"), [])

    def test_references(self) -> None:
        text = marked(self.MAIN, "shapes.S‸IDE")
        for declaration, lines in [(True, [2, 0, 5]), (False, [2, 5])]:
            found = self.ask("references", text, context={"includeDeclaration": declaration})
            self.assertEqual([place["range"]["start"]["line"] for place in found], lines)

    def test_rename(self) -> None:
        both = {"a.cute": self.MAIN, "shapes.cute": self.SHAPES}
        for place, old, new in [("g‸row(1", "grow", "größer"), ("b‸y=2", "by", "step")]:
            expected = {file: text.replace(old, new) for file, text in both.items()}
            self.assertEqual(self.renamed(place, new), expected)
        self.assertEqual(
            self.renamed("e‸nlarge(2)", "e"), {"a.cute": self.MAIN.replace("enlarge", "e")}
        )
        inner = self.MAIN.replace("(size) for size", "(n) for n")
        self.assertEqual(self.renamed("for s‸ize", "n"), {"a.cute": inner})

    def test_rename_of_a_global_that_a_class_copies(self) -> None:
        text = "{0} = 1\nclass A:\n  x = {0}\n  y = x\nclass B:\n  x: int = {0}\n"
        (edits,) = self.ask("rename", CURSOR + text.format("x"), newName="z")["changes"].values()
        self.assertEqual(edited(text.format("x"), edits), text.format("z"))

    def test_rename_refuses_what_may_break(self) -> None:
        for text, name, reason in [
            (marked(self.MAIN, "t‸otal"), "box", "already used"),
            (marked(self.MAIN, "t‸otal"), "for", "not a valid name"),
            (marked(self.MAIN, "t‸otal") + "total +", "x", "syntax errors"),
            (marked(KERNEL, "make_t‸ensor"), "x", "library"),
            ("def g‸row(): pass\nfrom shapes import grow", "x", "different things"),
            ("import t‸orch", "x", "not there"),
        ]:
            self.assertIn(reason, self.send("rename", text, newName=name)["error"]["message"])

    def test_rename_of_members(self) -> None:
        both = {"a.cute": self.MAIN, "shapes.cute": self.SHAPES}
        expected = {file: text.replace("area", "extent") for file, text in both.items()}
        self.assertEqual(self.renamed("a‸rea", "extent"), expected)
        for text in [
            "class A:\n  def __init__(self, x): self.{0} = x\na = A(x=1)\na.{0} += 1\n",
            "import dataclasses as d\n@d.dataclass\nclass A:\n  {0}: int\nf'{{A({0}=1).{0}}}'\n",
            "class A:\n  @property\n  def {0}(self): return 1\nclass B(A): ...\nB().{0}\n",
        ]:
            before = text.format("x")
            answer = self.ask("rename", marked(before, ".‸x"), newName="z")
            (edits,) = answer["changes"].values()
            self.assertEqual(edited(before, edits), text.format("z"))

    def test_rename_refuses_a_member_in_doubt(self) -> None:
        text = "class A:\n  def co‸unt(self): ...\n  def other(self): ...\nA().count()\n"
        for more, name, reason in [
            ("def f(a): return a.count()", "x", "a.cute:5 is on an object that is not known"),
            ("for a in [A(), []]: a.count", "x", "not known"),
            ("class B:\n  count = 1", "x", "another class"),
            ("class B(A):\n  count = 1", "x", "overridden"),
            ("class B(A, list): ...", "x", "overrides"),
            ("getattr(A(), 'count')", "x", "in a string"),
            ("match A():\n  case A(count=c): ...", "x", "pattern"),
            ("while True: pass", "x", "runs too long"),
            ("", "other", "already used"),
            ("", "__len__", "meaning of its own"),
        ]:
            answer = self.send("rename", text + more, newName=name)
            self.assertIn(reason, str(answer.get("error")), more)

    def test_symbols(self) -> None:
        found = self.ask("documentSymbol", self.SHAPES)
        self.assertEqual(
            [(s["name"], s["kind"], s.get("containerName")) for s in found],
            [
                ("SIDE", 13, None),
                ("Box", 5, None),
                ("__init__", 6, "Box"),
                ("area", 6, "Box"),
                ("grow", 12, None),
            ],
        )
        self.client.edit("a.cute", "")
        (symbol,) = self.client.call("workspace/symbol", {"query": "GRO"})["result"]
        self.assertEqual(symbol["name"], "grow")


class Typing(Case):
    def labels(self, line: str) -> set[str]:
        found = self.ask("completion", KERNEL.replace("total = 0", line))
        return {item["label"] for item in found["items"]} if found else set()

    def active(self, line: str) -> str:
        found = self.ask("signatureHelp", KERNEL.replace("total = 0", line))
        (signature,) = found["signatures"]
        start, end = signature["parameters"][found["activeParameter"]]["label"]
        return str(signature["label"][start:end])

    def test_completion(self) -> None:
        self.assertLessEqual({"make_layout", "arch"}, self.labels("y = tile(cute.‸"))
        self.assertIn("thread_idx", self.labels("cute.arch.thr‸"))
        self.assertLessEqual({"layout", "iterator"}, self.labels("y = 1 + small.‸"))
        self.assertIn("stride", self.labels("tile(x, 1).layout.‸"))
        names = self.labels("y = sm‸")
        self.assertLessEqual({"small", "n", "tile", "cute", "len", "lambda"}, names)
        self.assertNotIn("view", names)
        self.assertIn("rows=", self.labels("tile(x, r‸"))
        self.assertEqual(self.labels("# cute.‸") | self.labels("y = 'cute.‸'"), set())

    def test_completion_in_code_that_never_runs(self) -> None:
        found = self.ask("completion", KERNEL + "def helper():\n    cute.‸\n")
        self.assertIn("make_layout", [item["label"] for item in found["items"]])

    def test_completion_of_an_uncalled_functions_parameters(self) -> None:
        for text, member in [
            ("@cute.kernel\ndef later(y: cute.Tensor):\n    y.‸\n", "layout"),
            (
                "class A:\n    def first(self):\n        self.‸\n    def second(self): ...\n",
                "second",
            ),
        ]:
            found = self.ask("completion", KERNEL + text)
            self.assertIn(member, [item["label"] for item in found["items"]])

    def test_completion_in_f_strings(self) -> None:
        self.assertIn("layout", self.labels('print(f"{n} {{ {small.‸}")'))
        for line in ['f"{n} small.‸"', 'f"{{small.‸"', '"{small.‸}"']:
            self.assertEqual(self.labels(line), set())

    def test_completion_in_imports(self) -> None:
        self.write("near.cute", "SIDE = 1\n")
        for line, present, absent in [
            ("import ‸", {"cutlass", "math", "near"}, {"len", "lambda", "tile"}),
            ("import os, cutlass.cu‸", {"cute", "utils"}, {"Float32"}),
            ("from .‸", {"near"}, {"cutlass"}),
            ("from cutlass import Int32, F‸", {"Float32", "cute"}, {"len", "lambda"}),
            ("from near import (\n  ‸", {"SIDE"}, {"len"}),
        ]:
            found = self.labels(line)
            self.assertLessEqual(present, found, line)
            self.assertEqual(absent & found, set(), line)

    def test_signature_is_that_of_what_a_decorator_wraps(self) -> None:
        text = "import functools\nimport cutlass.cute as cute\n@cute.kernel\ndef k(x, y): ...\n"
        text += "class A:\n  @cute.kernel\n  def k(self, x, y): ...\n"
        text += "@functools.wraps(k)\ndef outer(*args): ...\n"
        for call in ["k(‸", "A().k(‸", "outer(‸"]:
            (signature,) = self.ask("signatureHelp", text + call)["signatures"]
            self.assertEqual(signature["label"], "k(x, y)")

    def test_signature_help(self) -> None:
        self.assertEqual(self.active("tile(‸"), "x")
        self.assertEqual(self.active("tile(len(',('), (1, 2, ‸"), "rows")
        self.assertRegex(self.active("cute.make_layout(4, stride=‸"), "^stride")
        self.assertRegex(self.active("small.fill(‸"), "^value")

    def test_signature_of_builtin_and_numeric_types(self) -> None:
        self.assertEqual(self.active("Float32(‸"), "value")
        self.assertEqual(self.active("range(0, ‸"), "stop=")
        self.assertEqual(self.active("range(n, unroll=‸"), "unroll=")

    def test_signature_of_a_class_has_its_inherited_fields(self) -> None:
        text = "from dataclasses import dataclass\n@dataclass\nclass A:\n  x: int\n  y: int\n"
        text += "@dataclass\nclass B(A):\n  z: int = 1\n  y: float\nB(‸"
        (signature,) = self.ask("signatureHelp", text)["signatures"]
        self.assertEqual(signature["label"], "B(x: int, y: float, z: int = 1)")

    def test_every_request_survives_damage(self) -> None:
        rng = random.Random(1)
        source = (EXAMPLES / "softmax.cute").read_text() + Navigation.SHAPES + KERNEL
        self.write("rows.cute", (EXAMPLES / "rows.cute").read_text())
        whole = {"start": position(""), "end": position(source)}
        for _ in range(25):
            cut = rng.randrange(len(source))
            text = source[:cut] + CURSOR + source[cut + rng.choice([1, 5, 40, 9999]) :]
            for method in ["hover", "completion", "signatureHelp", "references", "inlayHint"]:
                self.ask(method, text, range=whole, context={})


if __name__ == "__main__":
    unittest.main()
