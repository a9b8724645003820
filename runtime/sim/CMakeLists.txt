cutec_library(cutec_sim cutec_headers pthread)
set_target_properties(cutec_sim PROPERTIES POSITION_INDEPENDENT_CODE ON
                                           ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_compile_options(cutec_sim PRIVATE -fno-math-errno)

# The compiler links the simulator too, but must not take it for its only driver.
get_target_property(sources cutec_sim SOURCES)
list(FILTER sources EXCLUDE REGEX "/linked\\.cpp$")
set_target_properties(cutec_sim PROPERTIES SOURCES "${sources}")

# Linking this makes generated headers run on the simulator.
add_library(cutec_simulator STATIC linked.cpp)
set_target_properties(cutec_simulator PROPERTIES POSITION_INDEPENDENT_CODE ON
                      ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" OUTPUT_NAME cutec_sim_linked)
target_link_libraries(cutec_simulator PUBLIC cutec_sim)
target_link_options(cutec_simulator INTERFACE LINKER:--undefined=cutec_linked_driver)

# The same for `-lcutec_simulator` outside CMake, as a linker script.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/lib/libcutec_simulator.a" CONTENT
     "EXTERN(cutec_linked_driver)\nGROUP(-lcutec_sim_linked -lcutec_sim -lpthread)\n")
