set(run "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/installed.py" "${PROJECT_BINARY_DIR}"
        "${CUTEC_TOOLCHAIN}")
foreach(name IN ITEMS Tarball Toolkits CMakeNinja CMakeMake Makefile Meson Operators CInterface Rust)
  add_test(NAME install/${name} COMMAND ${run} ${name})
  set_tests_properties(install/${name} PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped")
endforeach()
