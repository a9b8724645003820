#!/usr/bin/env python3
"""Checks that stdlib has what MLIR's NVVM definitions say, or with --write makes it so."""

import json
import keyword
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

Record = dict[str, Any]

TOOLCHAIN = Path(sys.base_prefix)
FOLDER = Path(__file__).parents[1] / "stdlib/cutlass/_instructions"
NOTICE = "tests/nvvm_definitions.py writes this file, from MLIR's NVVMOps.td."
KINDS = {
    "I1": "bool",
    "I8": "i8",
    "I16": "i16",
    "I32": "i32",
    "I64": "i64",
    "F32": "f32",
    "LLVM_AnyPointer": "generic|gmem|smem",
    "LLVM_PointerGeneric": "generic",
    "LLVM_PointerGlobal": "gmem",
    "LLVM_PointerShared": "smem",
    "LLVM_PointerSharedCluster": "dsmem",
    "LLVM_AnyStruct": "any[] struct",
}


def read_records() -> dict[str, Any]:
    include = TOOLCHAIN / "include"
    source = include / "mlir/Dialect/LLVMIR/NVVMOps.td"
    command: list[str | Path] = [
        TOOLCHAIN / "bin/llvm-tblgen",
        "--dump-json",
        "-I",
        include,
        source,
    ]
    records: dict[str, Any] = json.loads(subprocess.check_output(command))
    return records


RECORDS = read_records()


def follow(reference: Record) -> Record:
    record: Record = RECORDS[reference["def"]]
    return record


def is_a(record: Record, name: str) -> bool:
    return name in record["!superclasses"]


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def members(attribute: Record) -> dict[str, str]:
    cases = map(follow, follow(attribute["enum"])["enumerants"])
    return {case["symbol"] + "_" * keyword.iskeyword(case["symbol"]): case["str"] for case in cases}


def operand_kind(record: Record) -> str:
    if is_a(record, "Optional") or is_a(record, "Variadic"):
        return operand_kind(follow(record["baseType"])) + (
            "?" if is_a(record, "Optional") else "[]"
        )
    allowed = [each["def"] for each in record.get("allowedTypes", ())]
    if allowed and all("Pointer" in each for each in allowed):
        return "|".join(
            dict.fromkeys("|".join(KINDS.get(x, "generic") for x in allowed).split("|"))
        )
    return KINDS.get(record["!name"], "any")


def attribute_kind(record: Record, name: str) -> str:
    optional = "?" if record["isOptional"] or record["defaultValue"] else ""
    while record["baseAttr"]:
        record = follow(record["baseAttr"])
    if is_a(record, "EnumAttr"):
        is_bracketed = record["assemblyFormat"].startswith("`<`")
        text = (
            f"#nvvm.{record['mnemonic']}<$>" if is_bracketed else f"#nvvm<{record['mnemonic']} $>"
        )
        return f"({' '.join(members(record).values())}){optional} as {name}={text}"
    if record["!name"] in ("UnitAttr", "BoolAttr", "I1Attr"):
        return f"flag as {name}"
    if record["!name"] in ("I32Attr", "I64Attr"):
        return f"imm{optional} as {name}" + ("=$ : i64" if record["!name"] == "I64Attr" else "")
    return f"word{optional} as {name}=$"


def signature(operation: Record) -> str:
    parameters = []
    for reference, name in operation["arguments"]["args"]:
        record = follow(reference)
        kind = attribute_kind(record, name) if is_a(record, "Attr") else operand_kind(record)
        parameters.append(f"{snake_case(name)}: {kind}")
    results = [operand_kind(follow(each)) for each, _ in operation["results"]["args"]]
    fixed = [kind if re.fullmatch(r"bool|[if]\d+", kind) else "given" for kind in results]
    return ", ".join(parameters) + "".join(f" -> res: {kind}" for kind in fixed)


def is_usable(operation: Record) -> bool:
    """The IR has no pointers to tensor memory, and special registers are one family."""
    kinds = [reference["def"] for reference, _ in operation["arguments"]["args"]]
    return "LLVM_PointerTensor" not in kinds and not operation["opName"].startswith("read.ptx.sreg")


def table(title: str, name: str, entries: dict[str, str]) -> str:
    rows = "".join(f'    "{key}": "{value}",\n' for key, value in sorted(entries.items()))
    return f'"""{title}\n\n{NOTICE}\n"""\n\n{name} = {{\n{rows}}}\n'


def files() -> dict[Path, str]:
    operations = [RECORDS[name] for name in RECORDS["!instanceof"]["Op"] if name.startswith("NVVM")]
    signatures = {each["opName"]: signature(each) for each in operations if is_usable(each)}
    enumerations = {
        follow(each["enum"])["className"]: " ".join(map("=".join, members(each).items()))
        for each in map(RECORDS.__getitem__, RECORDS["!instanceof"]["EnumAttr"])
        if each["dialect"]["def"] == "NVVM_Dialect"
    }
    return {
        FOLDER / "nvvm_signatures.cute": table("NVVM's operations.", "SIGNATURES", signatures),
        FOLDER / "nvvm_enumerations.cute": table("NVVM's enumerations.", "MEMBERS", enumerations),
    }


if __name__ == "__main__":
    for path, text in files().items():
        if sys.argv[1:] == ["--write"]:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path.name} is out of date; run `./dev format`")
