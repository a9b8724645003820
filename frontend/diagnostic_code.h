// The name of a kind of diagnostic. docs/errors.md declares each, with its explanation.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

namespace cutec {

class DiagnosticCode {
 public:
  // For a diagnostic that is still being put together.
  constexpr DiagnosticCode() = default;
  // A name that is not declared does not compile.
  consteval DiagnosticCode(const char* name) : DiagnosticCode(find(name).value()) {}

  // For a name that comes from the library or the simulator.
  static constexpr std::optional<DiagnosticCode> find(std::string_view name) {
    const auto* found = std::ranges::find(declared, name);
    if (found == std::end(declared)) return std::nullopt;
    DiagnosticCode code;
    code.name_ = *found;
    return code;
  }

  constexpr std::string_view name() const { return name_; }
  bool operator==(const DiagnosticCode&) const = default;

 private:
  static constexpr std::string_view declared[] = {
#include "diagnostic_codes.inc"
  };

  std::string_view name_;
};

}  // namespace cutec
