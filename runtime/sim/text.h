// Joins words and numbers into a message.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace cutec::sim {

struct Hex {
  uint64_t value;
};

void append(std::string& out, std::string_view part);
void append(std::string& out, Hex number);
void append(std::string& out, std::integral auto number) { out += std::to_string(number); }

template <class... Parts>
std::string text(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

// "1 thread" or "2 threads".
std::string counted(uint64_t count, std::string_view noun);

}  // namespace cutec::sim
