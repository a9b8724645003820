#include "runtime/sim/instructions/tcgen05_form.h"

#include "runtime/sim/instructions/tensor_memory.h"

namespace cutec::sim {
namespace {

// As it is in shared memory. It has no bits if the kind has no such format.
Type inputType(MmaName::Kind kind, unsigned format) {
  using enum Type::Kind;
  constexpr Type e2m1{Float, 4, 1, &e2m1Format};
  constexpr Type narrow[8] = {{Float, 8, 1, &e4m3Format}, {Float, 8, 1, &e5m2Format}, {},
                              {Float, 6, 1, &e2m3Format}, {Float, 6, 1, &e3m2Format}, e2m1};
  switch (kind) {
    case MmaName::F16:
      return format < 2 ? Type{Float, 16, 1, format ? &bf16Format : &f16Format} : Type{};
    case MmaName::Tf32: return format == 2 ? Type{Float, 32, 1, &tf32Format} : Type{};
    case MmaName::I8: return format < 2 ? Type{format ? Signed : Unsigned, 8} : Type{};
    case MmaName::F8F6F4:
    case MmaName::MxF8F6F4: return narrow[format];
    default: return format == 1 ? e2m1 : Type{};
  }
}

Type sumType(const MmaName& name, unsigned format) {
  if (name.kind == MmaName::I8) return format == 2 ? Type{Type::Signed, 32} : Type{};
  if (name.isScaled() || format == 1) return {Type::Float, 32, 1, &f32Format};
  return format == 0 && name.kind != MmaName::Tf32 ? Type{Type::Float, 16, 1, &f16Format} : Type{};
}

}  // namespace

MmaName::MmaName(Decoder& d)
    : blocks(takeBlockCount(d)),
      kind(Kind(d.requireOneOf({"kind::f16", "kind::tf32", "kind::i8", "kind::f8f6f4",
                                "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"}))),
      isSparse(d.take("sp")),
      isWeightStationary(d.take("ws")) {
  d.ignore({"collector::"});
  if (!isScaled()) return;
  d.requireOneOf({"block_scale"});
  scaleBlock = d.takeOneOf({"block16", "scale_vec::4X"}) >= 0 ? 16 : 32;
  d.takeOneOf({"block32", kind == MxF8F6F4 ? "scale_vec::1X" : "scale_vec::2X"});
}

MmaForm::MmaForm(const Warp& warp, unsigned lane, const MmaName& name, uint32_t descriptor) {
  const auto field = [&](unsigned first, unsigned bits) -> unsigned {
    return descriptor >> first & lowBits(bits);
  };
  const auto require = [&](bool holds, const auto&... problem) {
    if (!holds)
      warp.fail(lane, "invalid-argument",
                text("the instruction descriptor ", Hex{descriptor}, " ", problem...));
  };
  const bool scaled = name.isScaled(), packed = name.kind >= MmaName::MxF4;
  a = {inputType(name.kind, field(7, 3)), field(15, 1) != 0, field(29, 2)};
  b = {inputType(name.kind, field(10, packed ? 2 : 3)), field(16, 1) != 0, field(4, 2)};
  d = sumType(name, field(4, 2));
  negates = field(13, 1) != field(14, 1);
  saturates = !packed && field(3, 1);
  hasPowerScales = field(23, 1);
  sparsitySelector = name.isScaled() ? 0 : field(0, 2);
  require(field(2, 1) == name.isSparse, "is for a ", name.isSparse ? "dense" : "sparse", " MMA");
  require(a.type.bits && b.type.bits && d.bits, "has a type that this kind of MMA lacks");
  require(name.kind != MmaName::F16 ||
              (a.type.format == b.type.format && (d.bits == 32 || a.type.format == d.format)),
          "has types that do not go together");
  require(!packed || (!a.transposed && !b.transposed), "transposes packed 4-bit elements");

  m = field(24, 5) * 16;
  n = field(17, 6) * 8;
  const unsigned usualK = name.isPadded() ? 32 : 256 / a.type.bits;
  const bool doublesK = name.isPadded() ? field(scaled ? 31 : 29, 1) : packed && field(3, 1);
  k = packed && field(31, 1) ? 96 : usualK << doublesK;
  const bool isSm107 = warp.cluster.launch.sm == 107;
  require(!doublesK || isSm107, "has a K of ", k, ", which needs sm_107");
  require(!name.isSparse || k == usualK, "is sparse with a K of ", k);
  const bool hasRows = m == 128 ||
                       m == (name.blocks == 2 ? 256
                             : scaled         ? 128
                                              : 64) ||
                       (name.isWeightStationary && m == 32);
  const bool hasColumns = name.isWeightStationary ? n >= 64 && std::has_single_bit(n)
                                                  : n > 0 && n % (8 * name.blocks) == 0;
  require(hasRows && hasColumns && n <= Factor::mostRows, "has the shape ", m, " by ", n,
          ", which this MMA lacks");
  if (!scaled) return;
  require(hasPowerScales || name.scaleBlock == 16 || isSm107,
          "has E4M3 scale factors for blocks of 32");
  const unsigned scales = k / name.scaleBlock;
  require(k == 96 || (a.firstScale % scales == 0 && b.firstScale % scales == 0),
          "has a scale factor ID that is not a multiple of ", scales);
}

void ColumnMask::apply(Factor& b, unsigned partColumns) const {
  if (!(bits >> 39 & 1)) return;
  const auto byte = [&](unsigned index) -> unsigned { return bits >> 8 * index & 0xff; };
  const unsigned zeros = byte(5) + 1, used = byte(6) + 1;
  for (unsigned column = 0; column < b.rows; ++column) {
    const unsigned part = column / partColumns;
    const bool startsWithZeros = bits >> (32 + part) & 1;
    const unsigned place = (column % partColumns + byte(part)) % (zeros + used);
    if (startsWithZeros ? place >= zeros : place < used) continue;
    for (unsigned k = 0; k < b.depth; ++k) b.values[k][column] = 0;
    b.undefinedRows.reset(column);
  }
}

}  // namespace cutec::sim
