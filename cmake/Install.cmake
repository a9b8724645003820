# The installed tree. Nothing in it names its own place, so it can be moved.
include(CMakePackageConfigHelpers)

# The build folder serves as a CMake package too.
set(package "${PROJECT_BINARY_DIR}/lib/cmake/cutec")
configure_file(cmake/cutecConfig.cmake "${package}/cutecConfig.cmake" COPYONLY)
write_basic_package_version_file("${package}/cutecConfigVersion.cmake"
                                 COMPATIBILITY SameMinorVersion)

# A wheel's data folder becomes the prefix of the Python environment.
set(to "")
if(SKBUILD)
  set(to "${SKBUILD_DATA_DIR}/")
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME compiler)
set(CMAKE_INSTALL_MESSAGE NEVER)
# A module left by an older version could still be imported.
install(CODE [[file(REMOVE_RECURSE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/cutec/stdlib")]])
install(TARGETS cutec DESTINATION "${to}bin")
install(TARGETS cutec_module DESTINATION "${to}lib")
install(DIRECTORY runtime/include/ DESTINATION "${to}include")
install(FILES $<TARGET_FILE:cutec_sim> "${PROJECT_BINARY_DIR}/lib/cutec_simulator.o"
              "${PROJECT_BINARY_DIR}/lib/libcutec_simulator.a" DESTINATION "${to}lib")
install(TARGETS cutec_operators cutec_plan ARCHIVE DESTINATION "${to}lib"
        PUBLIC_HEADER DESTINATION "${to}include/cutec/operators")
# Out of the way of any other copy in the same prefix.
install(FILES "${CUTEC_TOOLCHAIN}/include/dlpack/dlpack.h"
        DESTINATION "${to}include/cutec/third_party/dlpack")
install(DIRECTORY "${package}" DESTINATION "${to}lib/cmake")
install(DIRECTORY stdlib docs examples DESTINATION "${to}share/cutec" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY cmd/editors DESTINATION "${to}share/cutec" PATTERN node_modules EXCLUDE)
install(FILES docs/errors.md "${PROJECT_BINARY_DIR}/share/cutec/stdlib.trees"
        DESTINATION "${to}share/cutec")

# Only a wheel has the Python package, and so nanobind.
set(notices "${PROJECT_BINARY_DIR}/NOTICES.txt")
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${CUTEC_PYTHON}]]
  [[${PROJECT_SOURCE_DIR}/cmake/notices.py]] [[${notices}]] [[${CUTEC_TOOLCHAIN}]]
  $<$<BOOL:${SKBUILD}>:[[${NB_DIR}]]>)")
install(FILES "${notices}" DESTINATION "${to}share/cutec")

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME "cutec-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
include(CPack)
