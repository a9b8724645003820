// The <cmath> functions that host code may call. Each is computed on doubles and then rounded.
#pragma once

#include <cmath>
#include <string_view>

namespace cutec {

struct HostFunction {
  std::string_view name;
  double (*unary)(double) = nullptr;
  double (*binary)(double, double) = nullptr;

  constexpr unsigned arity() const { return unary ? 1 : 2; }
};

// Modules store positions in this table: add new ones at the end.
// clang-format off
inline constexpr HostFunction hostFunctions[] = {
    {"exp", ::exp}, {"exp2", ::exp2}, {"expm1", ::expm1},
    {"log", ::log}, {"log2", ::log2}, {"log10", ::log10}, {"log1p", ::log1p},
    {"sqrt", ::sqrt}, {"cbrt", ::cbrt}, {"erf", ::erf}, {"erfc", ::erfc}, {"tgamma", ::tgamma},
    {"sin", ::sin}, {"cos", ::cos}, {"tan", ::tan},
    {"asin", ::asin}, {"acos", ::acos}, {"atan", ::atan},
    {"sinh", ::sinh}, {"cosh", ::cosh}, {"tanh", ::tanh},
    {"asinh", ::asinh}, {"acosh", ::acosh}, {"atanh", ::atanh},
    {"floor", ::floor}, {"ceil", ::ceil}, {"trunc", ::trunc}, {"round", ::round},
    {"rint", ::rint}, {"nearbyint", ::nearbyint}, {"fabs", ::fabs},
    {"atan2", nullptr, ::atan2}, {"copysign", nullptr, ::copysign}, {"fmod", nullptr, ::fmod},
    {"hypot", nullptr, ::hypot}, {"pow", nullptr, ::pow}, {"fmin", nullptr, ::fmin},
    {"fmax", nullptr, ::fmax}, {"remainder", nullptr, ::remainder},
};
// clang-format on

// Null if host code cannot call it.
constexpr const HostFunction* findHostFunction(std::string_view name) {
  for (const HostFunction& function : hostFunctions)
    if (function.name == name) return &function;
  return nullptr;
}

}  // namespace cutec
