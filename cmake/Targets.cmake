add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers
                    -Wno-missing-designated-field-initializers -ffunction-sections -fdata-sections
                    -ffp-contract=off)

# A library of every source under the current folder.
function(cutec_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Makes a program need only glibc. conda's clang configuration would add a RUNPATH.
function(cutec_link_standalone name)
  target_link_options(${name} PRIVATE
    --no-default-config "--sysroot=${CUTEC_TOOLCHAIN}/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu/sysroot"
    -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--as-needed)
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
endfunction()
