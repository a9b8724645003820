"""Writes the notices of what cutec links: notices.py OUTPUT TOOLCHAIN [NANOBIND]"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

# The toolchain's packages whose code is in the compiler, the libraries or the Python package.
LINKED = """
    llvmdev mlir antlr-cpp-runtime fmt tomlplusplus xxhash dlpack zlib zstd-static libstdcxx libgcc
    pcre2-static
""".split()
INTRODUCTION = "cutec's programs and libraries contain code from the projects below.\n"


def section(title: str, texts: list[str]) -> str:
    return "\n".join(["=" * 100, title, "=" * 100, "", *texts])


def toolchain_notices(toolchain: Path) -> Iterator[str]:
    records = {path.name.rsplit("-", 2)[0]: path for path in toolchain.glob("conda-meta/*.json")}
    for name in LINKED:
        record = json.loads(records[name].read_text())
        # A package's licence is left where it was unpacked; some install another.
        files = sorted(Path(record["extracted_package_dir"]).glob("info/licenses/**/*"))
        files += [toolchain / file for file in record["files"] if "licen" in file.lower()]
        texts = dict.fromkeys(file.read_text() for file in files if file.is_file())
        if not texts:
            sys.exit(
                f"the licence of {name} is gone; delete {toolchain}, and ./dev will restore it"
            )
        yield section(f"{name} {record['version']} ({record['license']})", list(texts))


def nanobind_notices(package: Path) -> Iterator[str]:
    (licence,) = package.parent.glob("nanobind-*.dist-info/licenses/LICENSE")
    yield section("nanobind", [licence.read_text()])
    header = (package / "ext/robin_map/include/tsl/robin_map.h").read_text()
    yield section("robin-map, which nanobind contains", [header[: header.index("*/") + 3]])


if __name__ == "__main__":
    output, toolchain, *nanobind = map(Path, sys.argv[1:])
    notices = [INTRODUCTION, *toolchain_notices(toolchain)]
    for package in nanobind:
        notices += nanobind_notices(package)
    # Two installations may run at once.
    partial = output.with_suffix(f".{os.getpid()}")
    partial.write_text("\n".join(notices))
    partial.replace(output)
