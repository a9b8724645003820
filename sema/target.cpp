#include "sema/target.h"

namespace cutec {

llvm::ArrayRef<Target> Target::all() {
  static constexpr Target targets[] = {
      {75, 0},    {80, 0},    {86, 0},  {87, 0},    {88, 0},    {89, 0},
      {90, 0},    {90, 'a'},  {100, 0}, {100, 'a'}, {100, 'f'}, {101, 0},
      {101, 'a'}, {101, 'f'}, {103, 0}, {103, 'a'}, {103, 'f'}, {107, 0},
      {107, 'a'}, {107, 'f'}, {110, 0}, {110, 'a'}, {110, 'f'}, {120, 0},
      {120, 'a'}, {120, 'f'}, {121, 0}, {121, 'a'}, {121, 'f'},
  };
  return targets;
}

std::optional<Target> Target::parse(llvm::StringRef name) {
  for (const Target& target : all())
    if (target.name() == name) return target;
  return std::nullopt;
}

std::string Target::name() const {
  std::string name = "sm_" + std::to_string(sm);
  if (suffix) name += suffix;
  return name;
}

unsigned Target::leastPtxVersion() const {
  if (sm == 107) return 94;
  return sm == 88 || sm == 110 ? 90 : 0;
}

bool Target::covers(Target other) const {
  // sm_101 is CUDA 12's name for sm_110.
  const unsigned own = sm == 101 ? 110 : sm;
  if (other.suffix == 'a') return suffix == 'a' && own == other.sm;
  return own >= other.sm && (!other.suffix || (suffix && own / 10 == other.sm / 10));
}

}  // namespace cutec
