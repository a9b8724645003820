# The whole toolchain. ./dev installs it under the user's cache folder, keyed by this file.
name: cutec
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Compiler and libraries
  - clangxx=21.1.8
  - clang-tools=21.1.8
  - compiler-rt=21.1.8
  - lld=21.1.8
  - llvmdev=21.1.8
  - mlir=21.1.8
  - sysroot_linux-64=2.28
  - antlr=4.13.1
  - antlr-cpp-runtime=4.13.1
  - catch2=3
  - dlpack
  - fmt
  - pcre2-static
  - tomlplusplus
  - xxhash
  - zlib
  - zstd-static
  # Build
  - ccache
  - cmake
  - ninja
  # ptxas, libdevice, cuda.h and the disassembler
  - cuda-version=13.0
  - cuda-nvcc-tools
  - cuda-nvvm-tools
  - cuda-cudart-dev
  - cuda-driver-dev
  - cuda-cuobjdump
  - cuda-nvdisasm
  # Tests and linters. CuTe's C++ headers are the reference for the layout algebra.
  - cutlass
  - make
  - meson
  - nvim
  - pip
  - python=3.12
  - mypy
  - ruff
