if(NOT SKBUILD)
  # The virtual environment that ./dev makes from requirements.txt.
  set(Python_EXECUTABLE "$ENV{CUTEC_VENV}/bin/python" CACHE FILEPATH "" FORCE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS requirements.txt)
endif()
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_native PRIVATE cutec_calling cutec_operators cutec_plan cutec_sim cutec_timing)
# Its C++ library is its own, and must not meet PyTorch's.
cutec_link_standalone(_native)
# Otherwise nanobind asks CPython for the GIL's state at every change of a reference count.
target_compile_definitions(nanobind-static PUBLIC NDEBUG)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS _native LIBRARY DESTINATION cutec COMPONENT python EXCLUDE_FROM_ALL)

# build/python holds the package: the extension, beside links to the sources.
set(package "${PROJECT_BINARY_DIR}/python/cutec")
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB parts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/cutec"
     cutec/*.py cutec/_stand_in cutec/operators)
foreach(part IN LISTS parts)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/cutec/${part}" "${package}/${part}" SYMBOLIC)
endforeach()
add_custom_target(python DEPENDS _native)
