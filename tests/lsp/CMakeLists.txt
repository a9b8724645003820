add_test(NAME lsp/protocol
         COMMAND "${CUTEC_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/protocol.py" $<TARGET_FILE:cutec>)

find_program(CUTEC_NVIM nvim HINTS "${CUTEC_TOOLCHAIN}/bin")
add_test(NAME lsp/neovim
         COMMAND "${CUTEC_NVIM}" --clean --headless -n -l "${CMAKE_CURRENT_SOURCE_DIR}/neovim.lua"
                 $<TARGET_FILE_DIR:cutec> "${PROJECT_SOURCE_DIR}/cmd/editors/neovim")
set_tests_properties(lsp/neovim PROPERTIES
                     ENVIRONMENT "XDG_STATE_HOME=${CMAKE_CURRENT_BINARY_DIR}/state")
if(NOT CUTEC_NVIM)
  set_tests_properties(lsp/neovim PROPERTIES DISABLED ON)
endif()
