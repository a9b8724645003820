// The kinds of Status that only the Operator API reports.
#pragma once

#include <cutec/status.h>

namespace cutec::ops {

// Python raises InvalidArgument as ValueError, these as noted, and the rest as RuntimeError.
inline constexpr Status::Code MissingPackage{64};  // ImportError
inline constexpr Status::Code InvalidSyntax{65};   // SyntaxError
inline constexpr Status::Code CompileError{66};    // The compiler failed, or is not there.

// An InvalidArgument whose message is its parts in a row: text, integers and `toString`'s types.
template <class... Parts>
[[gnu::cold, gnu::noinline]] Status refuse(const Parts&... parts) {
  std::string reason;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (requires { toString(part); }) {
      reason += toString(part);
    } else if constexpr (std::is_integral_v<Part>) {
      reason += std::to_string(part);
    } else {
      reason += part;
    }
  };
  (append(parts), ...);
  return {Status::InvalidArgument, reason};
}

}  // namespace cutec::ops
