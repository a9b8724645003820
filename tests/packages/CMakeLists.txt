# Runs other people's kernels, unchanged, from the wheels in requirements.txt.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS requirements.txt)
file(SHA1 "${CMAKE_CURRENT_SOURCE_DIR}/requirements.txt" key)
set(packages "${CMAKE_CURRENT_BINARY_DIR}/${key}")

add_test(NAME packages/fetch COMMAND "${CUTEC_PYTHON}" fetch.py "${packages}"
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(packages/fetch PROPERTIES FIXTURES_SETUP packages)

add_test(NAME packages/kernels COMMAND "${CUTEC_PYTHON}" ../run_files.py $<TARGET_FILE:cutec> .
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(packages/kernels PROPERTIES
  FIXTURES_REQUIRED packages ENVIRONMENT "CUTEC_PACKAGES=${packages}")
