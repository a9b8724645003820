# cmake -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out && out/saxpy_simulated
cmake_minimum_required(VERSION 3.25)
project(saxpy LANGUAGES CXX)

find_package(cutec 0.1 REQUIRED)
cutec_add_library(kernels SOURCES saxpy.cute ARCHS sm_80 sm_90a)

add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE kernels)

add_executable(saxpy_simulated saxpy.cpp)
target_link_libraries(saxpy_simulated PRIVATE kernels cutec::simulator)

add_executable(gemm_relu_simulated EXCLUDE_FROM_ALL gemm_relu.cpp)
target_link_libraries(gemm_relu_simulated PRIVATE cutec::operators cutec::simulator)
