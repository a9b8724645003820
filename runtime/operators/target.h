#pragma once

#include <cutec/driver.h>

#include <string_view>

#include "errors.h"

namespace cutec::ops {

enum class ArchPortability : uint8_t { Portable, FamilyPortable, ArchConditional };

struct TargetSm {
  unsigned cc = 0;  // 90 for sm_90.
  ArchPortability portability = ArchPortability::Portable;

  // "80", "90a" or "100f", with or without "sm_".
  static Status parse(std::string_view text, TargetSm& target);
  // The device that `stream` is on.
  static Status ofDevice(CUstream stream, TargetSm& target);

  // Whether code for this target runs on a device of `other`'s compute capability.
  bool isPortableTo(TargetSm other) const;
  bool operator==(const TargetSm&) const = default;
};

std::string toString(TargetSm target);  // "90a"

// Chooses the table of driver calls for every operator. The default is `defaultDriver`.
void setDriver(OpenDriver open);
const Driver& driver();

}  // namespace cutec::ops
