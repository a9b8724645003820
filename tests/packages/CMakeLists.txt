# Runs other people's kernels, unchanged, from the wheels in requirements.txt.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS requirements.txt)
file(SHA1 "${CMAKE_CURRENT_SOURCE_DIR}/requirements.txt" key)
set(packages "${CMAKE_CURRENT_BINARY_DIR}/${key}")

add_test(NAME packages/fetch
  COMMAND sh -c [[test -d "$1" || { rm -rf "$1.part" && "$0" -m pip install --quiet --no-deps \
    --no-compile --only-binary :all: -r requirements.txt --target "$1.part" && mv "$1.part" "$1"; }]]
    "${CUTEC_PYTHON}" "${packages}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(packages/fetch PROPERTIES FIXTURES_SETUP packages)

add_test(NAME packages/kernels COMMAND "${CUTEC_PYTHON}" ../run_files.py $<TARGET_FILE:cutec> .
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(packages/kernels PROPERTIES
  FIXTURES_REQUIRED packages ENVIRONMENT "CUTEC_PACKAGES=${packages}")
