#include "runtime/sim/ptx/types.h"

#include <utility>

namespace cutec::sim {

std::optional<Type> parseType(std::string_view name) {
  using enum Type::Kind;
  static constexpr std::pair<std::string_view, Type> types[] = {
      {"b32", b32Type},
      {"b64", b64Type},
      {"pred", predType},
      {"b8", {Bits, 8}},
      {"b16", {Bits, 16}},
      {"b128", {Bits, 128}},
      {"u4", {Unsigned, 4}},
      {"s4", {Signed, 4}},
      {"u8", {Unsigned, 8}},
      {"u16", {Unsigned, 16}},
      {"u32", {Unsigned, 32}},
      {"u64", {Unsigned, 64}},
      {"s8", {Signed, 8}},
      {"s16", {Signed, 16}},
      {"s32", {Signed, 32}},
      {"s64", {Signed, 64}},
      {"f16", {Float, 16, 1, &f16Format}},
      {"bf16", {Float, 16, 1, &bf16Format}},
      {"f32", {Float, 32, 1, &f32Format}},
      {"tf32", {Float, 32, 1, &tf32Format}},
      {"f64", {Float, 64, 1, &f64Format}},
      {"e4m3", {Float, 8, 1, &e4m3Format}},
      {"e5m2", {Float, 8, 1, &e5m2Format}},
      {"ue8m0", {Float, 8, 1, &ue8m0Format}},
      {"e3m2", {Float, 8, 1, &e3m2Format}},
      {"e2m3", {Float, 8, 1, &e2m3Format}},
      {"e2m1", {Float, 4, 1, &e2m1Format}},
  };
  const uint8_t count = name.ends_with("x2") ? 2 : name.ends_with("x4") ? 4 : 1;
  if (count > 1) name.remove_suffix(2);
  for (auto [known, type] : types) {
    if (known != name || (count == 2 && type.bits > 32) || (count == 4 && type.bits > 8)) continue;
    type.count = count;
    return type;
  }
  return std::nullopt;
}

std::optional<Space> parseSpace(std::string_view name) {
  if (name == "global") return Space::Global;
  if (name == "shared" || name == "shared::cta") return Space::Shared;
  if (name == "shared::cluster") return Space::SharedCluster;
  if (name == "local") return Space::Local;
  if (name == "const") return Space::Const;
  if (name == "param" || name == "param::entry" || name == "param::func") return Space::Param;
  if (name == "reg") return Space::Reg;
  return std::nullopt;
}

}  // namespace cutec::sim
