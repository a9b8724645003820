"""CuTe DSL's compiles for the search of gemm_search.cute: peer_compile.py FOLDER

It needs no GPU. Run it with examples/ and tests/bench/peer/shim on PYTHONPATH. It leaves a library
for each configuration in FOLDER, for peer_time.py; making those is not counted.
"""

import itertools
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cutlass.cute as cute

import cutec  # noqa: F401 - the stand-in, which lets `import` find .cute files


def main(folder: Path) -> None:
    import hopper_gemm  # type: ignore[import-not-found]
    from search_space import BANDS, COLUMNS, STAGES, configure  # type: ignore[import-not-found]

    print(f"starting: {time.process_time():.1f} s of CPU")
    libraries = cute.runtime.find_runtime_libraries(enable_tvm_ffi=False)
    for library in libraries:
        shutil.copy(library, folder)
    seconds = 0.0
    for configuration in itertools.product(COLUMNS, STAGES, BANDS):
        configure(*configuration)
        start = time.process_time()
        try:
            compiled = hopper_gemm.gemm.compile("--enable-tvm-ffi")
        except Exception as error:  # It has no narrower public class.
            print(f"{configuration} is dropped: {type(error).__name__}")
            continue
        finally:
            seconds += time.process_time() - start
        code = folder / ("gemm_{}_{}_{}.o".format(*configuration))
        compiled.export_to_c(str(code), function_name="kernel")
        link = ["clang", "-shared", "-Wl,-rpath,$ORIGIN", str(code), *libraries]
        subprocess.run([*link, "-o", code.with_suffix(".so")], check=True)
        code.unlink()
    print(f"compiling: {seconds:.1f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
