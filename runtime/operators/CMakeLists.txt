cutec_library(cutec_operators cutec_plan pthread)
set_target_properties(cutec_operators cutec_plan PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_property(SOURCE cache.cpp PROPERTY COMPILE_DEFINITIONS XXH_INLINE_ALL CUTEC_VERSION="${PROJECT_VERSION}")
