#include "runtime/operators/target.h"

#include <cutec/context.h>

#include <charconv>

namespace cutec::ops {
namespace {

std::atomic<OpenDriver> chosenDriver{defaultDriver};

}  // namespace

void setDriver(OpenDriver open) { chosenDriver = open; }
const Driver& driver() { return chosenDriver.load()(); }

Status TargetSm::parse(std::string_view text, TargetSm& target) {
  const std::string_view rest = text.substr(text.starts_with("sm_") ? 3 : 0);
  TargetSm parsed;
  const char* const end = std::to_address(rest.end());
  const auto [next, error] = std::from_chars(std::to_address(rest.begin()), end, parsed.cc);
  const std::string_view suffix(next, end);
  if (error != std::errc() || !(suffix.empty() || suffix == "a" || suffix == "f"))
    return refuse("Invalid TargetSm: '", text, "'. Write it as '100', '100a' or '100f'");
  if (suffix == "a") parsed.portability = ArchPortability::ArchConditional;
  if (suffix == "f") parsed.portability = ArchPortability::FamilyPortable;
  const unsigned least = suffix == "a" ? 90 : 100;
  if (!suffix.empty() && parsed.cc < least)
    return refuse("TargetSm ", parsed, " is invalid: the suffix '", suffix, "' needs sm", least,
                  " or newer");
  target = parsed;
  return {};
}

Status TargetSm::ofDevice(CUstream stream, TargetSm& target) {
  rt::ContextScope scope;
  CUTEC_TRY(scope.enter(driver, stream));
  CUTEC_TRY(scope.computeCapability(target.cc));
  target.portability =
      target.cc >= 90 ? ArchPortability::ArchConditional : ArchPortability::Portable;
  return {};
}

bool TargetSm::isPortableTo(TargetSm other) const {
  if (portability == ArchPortability::ArchConditional) return cc == other.cc;
  return cc <= other.cc && (portability == ArchPortability::Portable || cc / 10 == other.cc / 10);
}

std::string toString(TargetSm target) {
  constexpr const char* suffixes[] = {"", "f", "a"};
  return std::to_string(target.cc) + suffixes[static_cast<int>(target.portability)];
}

}  // namespace cutec::ops
