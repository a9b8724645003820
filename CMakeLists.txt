cmake_minimum_required(VERSION 3.29)
project(cutec VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(runtime)
add_subdirectory(frontend)
add_subdirectory(sema)
add_subdirectory(codegen)
add_subdirectory(cmd)
include(cmake/Install.cmake)

enable_testing()
add_subdirectory(tests)
