cutec_library(cutec_sim cutec_headers pthread)
set_target_properties(cutec_sim PROPERTIES POSITION_INDEPENDENT_CODE ON
                                           ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_compile_options(cutec_sim PRIVATE -fno-math-errno)

# The compiler links the simulator too, but must not take it for its only driver.
get_target_property(sources cutec_sim SOURCES)
list(FILTER sources EXCLUDE REGEX "/linked\\.cpp$")
set_target_properties(cutec_sim PROPERTIES SOURCES "${sources}")

# Linking `cutec_simulator` makes generated headers run on the simulator. They refer to it weakly,
# which takes nothing from an archive, so it is an object file.
add_library(cutec_simulator OBJECT linked.cpp)
set_target_properties(cutec_simulator PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(cutec_simulator PUBLIC cutec_sim)

# For `-lcutec_simulator` outside CMake, a linker script names that object.
set(linked "${PROJECT_BINARY_DIR}/lib/cutec_simulator.o")
add_custom_command(OUTPUT "${linked}" DEPENDS cutec_simulator $<TARGET_OBJECTS:cutec_simulator>
                   COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_OBJECTS:cutec_simulator> "${linked}")
add_custom_target(simulator ALL DEPENDS "${linked}" cutec_sim)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/lib/libcutec_simulator.a"
     CONTENT "INPUT(cutec_simulator.o -lcutec_sim -lpthread)\n")
