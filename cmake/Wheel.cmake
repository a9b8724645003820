# The initial cache of a build that pip starts: the default preset, with ./dev's toolchain and ccache.
# pip's PYTHONPATH would pass its own packages off as installed in what ./dev sets up.
execute_process(COMMAND env -u PYTHONPATH "${CMAKE_CURRENT_LIST_DIR}/../dev" exec
                        printenv CUTEC_TOOLCHAIN CCACHE_DIR CCACHE_BASEDIR
                OUTPUT_VARIABLE lines COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" lines "${lines}")
list(POP_FRONT lines toolchain cache root)

file(READ "${root}/CMakePresets.json" presets)
string(REPLACE [[$env{CUTEC_TOOLCHAIN}]] "${toolchain}" presets "${presets}")
string(JSON variables GET "${presets}" configurePresets 0 cacheVariables)
string(JSON count LENGTH "${variables}")
math(EXPR last "${count} - 1")
foreach(index RANGE ${last})
  string(JSON name MEMBER "${variables}" ${index})
  string(JSON value GET "${variables}" ${name})
  set(${name} "${value}" CACHE STRING "" FORCE)
endforeach()

set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_DIR=${cache}" "CCACHE_BASEDIR=${root}"
    CCACHE_NOHASHDIR=1 "${CMAKE_CXX_COMPILER_LAUNCHER}" CACHE STRING "" FORCE)
