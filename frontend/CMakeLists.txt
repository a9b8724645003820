find_program(CUTEC_JAVA java HINTS "${CUTEC_TOOLCHAIN}/bin" REQUIRED)
set(grammar "${PROJECT_SOURCE_DIR}/grammar")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")

# ANTLR runs beside the grammars, so that it writes no absolute path into its output.
add_custom_command(
  OUTPUT ${generated}/CuteLexer.cpp ${generated}/CuteLexer.h
         ${generated}/CuteParser.cpp ${generated}/CuteParser.h
  COMMAND "${CUTEC_JAVA}" -XX:TieredStopAtLevel=1 -jar "${CUTEC_TOOLCHAIN}/lib/antlr4.jar"
          -Dlanguage=Cpp -Werror -no-listener -package cutec::syntax -o "${generated}"
          CuteLexer.g4 CuteParser.g4
  COMMAND "${CMAKE_COMMAND}" "-DPARSER=${generated}/CuteParser.cpp" -P check_lookahead.cmake
  WORKING_DIRECTORY "${grammar}"
  DEPENDS ${grammar}/CuteLexer.g4 ${grammar}/CuteParser.g4 ${grammar}/check_lookahead.cmake
  COMMENT "Generating the lexer and the parser"
  VERBATIM)
set_source_files_properties(${generated}/CuteLexer.cpp ${generated}/CuteParser.cpp
                            PROPERTIES COMPILE_OPTIONS "-w;-DNDEBUG")

add_executable(tabulate_lexer ${grammar}/tabulate_lexer.cpp ${generated}/CuteLexer.cpp)
target_include_directories(tabulate_lexer SYSTEM PRIVATE "${generated}")
target_link_libraries(tabulate_lexer PRIVATE cutec::antlr pthread)
target_compile_options(tabulate_lexer PRIVATE -O0)
add_custom_command(
  OUTPUT ${generated}/CuteTokens.h ${generated}/CuteLexerTables.h
  COMMAND tabulate_lexer ${generated}/CuteTokens.h ${generated}/CuteLexerTables.h
  DEPENDS tabulate_lexer
  COMMENT "Tabulating the lexer"
  VERBATIM)

cutec_library(cutec_frontend cutec::llvm_support)
target_sources(cutec_frontend PRIVATE ${generated}/CuteParser.cpp ${generated}/CuteTokens.h)
target_include_directories(cutec_frontend SYSTEM PRIVATE "${generated}")
target_link_libraries(cutec_frontend PRIVATE cutec::antlr)

# The manual's headings are the list of diagnostic codes.
set(errors "${PROJECT_SOURCE_DIR}/docs/errors.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${errors}")
file(STRINGS "${errors}" codes REGEX "^## [a-z-]+$")
list(TRANSFORM codes REPLACE "## (.*)" "\"\\1\",\n")
list(JOIN codes "" codes)
file(CONFIGURE OUTPUT codes/diagnostic_codes.inc CONTENT "${codes}")
target_include_directories(cutec_frontend PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/codes")

set_property(SOURCE stored_trees.cpp PROPERTY COMPILE_DEFINITIONS CUTEC_VERSION="${PROJECT_VERSION}")

add_executable(parse_bench EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/tests/bench/parse_bench.cpp")
target_link_libraries(parse_bench PRIVATE cutec_frontend)
cutec_link_standalone(parse_bench)
