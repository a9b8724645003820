# Each layer links only to those before it.
function(cutec_sema_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(cutec_sema_${name} STATIC ${sources})
  target_link_libraries(cutec_sema_${name} PUBLIC ${ARGN})
endfunction()

cutec_sema_layer(ir cutec_frontend cutec_headers)
target_sources(cutec_sema_ir PRIVATE ptxas_options.cpp target.cpp)
cutec_sema_layer(python cutec_sema_ir)
cutec_sema_layer(layout cutec_sema_python)
cutec_sema_layer(eval cutec_sema_python)
target_sources(cutec_sema_eval PRIVATE workspace.cpp)
cutec_sema_layer(primitives cutec_sema_eval)
target_link_libraries(cutec_sema_primitives PRIVATE cutec::pcre2)

add_library(cutec_sema STATIC analysis.cpp)
target_link_libraries(cutec_sema PUBLIC cutec_sema_layout cutec_sema_primitives)

cutec_sema_layer(inspect cutec_sema)
