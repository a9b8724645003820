# Everything comes from the environment that environment.yml describes, as static archives:
# the compiler then starts in 6 ms rather than 38 and needs only glibc.
set(CUTEC_TOOLCHAIN "" CACHE PATH "Prefix of the environment made from environment.yml")

# Imports the named static archives as one target. LLVM's own CMake targets are not used, because
# they pull in the shared libLLVM. lld needs no order among archives and skips the unused ones.
function(cutec_import_archives target)
  list(TRANSFORM ARGN PREPEND "${CUTEC_TOOLCHAIN}/lib/lib" OUTPUT_VARIABLE patterns)
  list(TRANSFORM patterns APPEND ".a")
  file(GLOB archives ${patterns})
  if(NOT archives)
    message(FATAL_ERROR "No archives for ${target} in '${CUTEC_TOOLCHAIN}'. Build with ./dev.")
  endif()
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(${target} INTERFACE ${archives})
endfunction()

cutec_import_archives(cutec::llvm_support LLVMSupport LLVMDemangle z zstd)
target_link_libraries(cutec::llvm_support INTERFACE pthread dl rt)

cutec_import_archives(cutec::antlr antlr4-runtime)
target_include_directories(cutec::antlr INTERFACE "${CUTEC_TOOLCHAIN}/include/antlr4-runtime")

cutec_import_archives(cutec::mlir "MLIR*" "LLVM*")

find_package(fmt REQUIRED)
find_package(Catch2 3 REQUIRED)
find_program(CUTEC_PYTHON python HINTS "${CUTEC_TOOLCHAIN}/bin" REQUIRED)

file(GLOB cuda_include "${CUTEC_TOOLCHAIN}/targets/*/include")
add_library(cutec::cuda_headers INTERFACE IMPORTED GLOBAL)
target_include_directories(cutec::cuda_headers INTERFACE ${cuda_include})
