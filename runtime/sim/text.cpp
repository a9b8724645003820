#include "runtime/sim/text.h"

#include <charconv>

namespace cutec::sim {

void append(std::string& out, std::string_view part) { out += part; }

void append(std::string& out, Hex number) {
  char digits[16];
  out.append("0x").append(digits, std::to_chars(digits, std::end(digits), number.value, 16).ptr);
}

std::string counted(uint64_t count, std::string_view noun) {
  return text(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace cutec::sim
