cmake_minimum_required(VERSION 3.25)
project(paged_attention LANGUAGES CXX)

find_package(cutec 0.1 REQUIRED)
set(ARCHS sm_90a CACHE STRING "The targets to build for")
cutec_add_library(kernels STATIC SOURCES paged.cute ARCHS ${ARCHS} OPTIONS --sim)

add_executable(decode decode.cpp)
target_link_libraries(decode PRIVATE kernels)

add_executable(decode_simulated decode.cpp)
target_link_libraries(decode_simulated PRIVATE kernels cutec::simulator)
