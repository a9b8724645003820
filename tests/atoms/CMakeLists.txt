add_executable(print_facts print_facts.cpp)
target_link_libraries(print_facts PRIVATE cutec::cuda_headers)
target_include_directories(print_facts SYSTEM PRIVATE ${cuda_include}/cccl ../unit/layout/host_only)
target_compile_options(print_facts PRIVATE -O0)
add_custom_command(TARGET print_facts POST_BUILD COMMAND print_facts > facts.cute)
add_test(NAME atoms-against-cute
         COMMAND cutec run --arch sm_100a -I "${CMAKE_CURRENT_SOURCE_DIR}" facts.cute)
