// A warp's 32 lanes.
#pragma once

#include <bit>
#include <cstdint>

namespace cutec::sim {

inline constexpr unsigned warpSize = 32;

// A bit for each lane.
using Mask = uint32_t;
inline constexpr Mask allLanes = ~Mask{0};

constexpr Mask laneBit(unsigned lane) { return Mask{1} << lane; }
constexpr unsigned firstLane(Mask lanes) { return std::countr_zero(lanes); }

// `for (unsigned lane : LanesOf(mask))`, in ascending order.
class LanesOf {
 public:
  explicit LanesOf(Mask lanes) : rest_(lanes) {}
  LanesOf begin() const { return *this; }
  static LanesOf end() { return LanesOf(0); }
  unsigned operator*() const { return firstLane(rest_); }
  void operator++() { rest_ &= rest_ - 1; }
  bool operator==(const LanesOf&) const = default;

 private:
  Mask rest_;
};

// One register of a warp. The bits above the register's width mean nothing, so readers drop them.
struct alignas(16) Lanes {
  uint64_t values[warpSize];

  uint64_t& operator[](unsigned lane) { return values[lane]; }
  uint64_t operator[](unsigned lane) const { return values[lane]; }
};

}  // namespace cutec::sim
