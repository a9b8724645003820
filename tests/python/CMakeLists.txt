add_library(logging_driver MODULE logging_driver.cpp)
target_link_libraries(logging_driver PRIVATE cutec_headers)

add_test(NAME python COMMAND "${Python_EXECUTABLE}" -m unittest
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(python PROPERTIES
  ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;CUTEC_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache;CUTEC_LOGGING_DRIVER=$<TARGET_FILE:logging_driver>"
  ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:$<TARGET_FILE_DIR:cutec>")
