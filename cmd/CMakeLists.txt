file(GLOB sources CONFIGURE_DEPENDS *.cpp lsp/*.cpp timing/*.cpp)
add_executable(cutec ${sources})
target_link_libraries(cutec PRIVATE cutec_codegen cutec_sema_inspect cutec_plan cutec_sim
                      cutec_operators cutec_timing cutec::lsp_transport)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS CUTEC_VERSION="${PROJECT_VERSION}")
set_target_properties(cutec PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
cutec_link_standalone(cutec)
# Whoever builds the compiler can link a generated header with -lcutec_simulator, or load a module.
add_dependencies(cutec simulator cutec_module)
# Relocating LLVM's tables would be a third of the start-up time.
target_link_options(cutec PRIVATE -no-pie)

# The build folder has the shape of an installation, which cutec finds from its own path.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/cutec")
foreach(link IN ITEMS
    "${PROJECT_SOURCE_DIR}/runtime/include|include"
    "${PROJECT_SOURCE_DIR}/stdlib|share/cutec/stdlib"
    "${PROJECT_SOURCE_DIR}/docs/errors.md|share/cutec/errors.md"
    "${CUTEC_TOOLCHAIN}|share/cutec/cuda")
  string(REPLACE "|" ";${PROJECT_BINARY_DIR}/" ends "${link}")
  file(CREATE_LINK ${ends} SYMBOLIC)
endforeach()

# A tree is found by its file's text, so a file that was edited since is simply parsed.
add_executable(store_trees tools/store_trees.cpp)
target_link_libraries(store_trees PRIVATE cutec_frontend)
cutec_link_standalone(store_trees)
file(GLOB_RECURSE stdlib CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/stdlib/*.cute")
set(trees "${PROJECT_BINARY_DIR}/share/cutec/stdlib.trees")
add_custom_command(
  OUTPUT "${trees}"
  COMMAND store_trees "${trees}" ${stdlib}
  DEPENDS store_trees ${stdlib}
  COMMENT "Parsing the standard library"
  VERBATIM)
add_custom_target(stdlib_trees DEPENDS "${trees}")
add_dependencies(cutec stdlib_trees)
