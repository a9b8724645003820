#include "runtime/sim/instructions/tensor_box.h"

#include <algorithm>
#include <utility>

namespace cutec::sim {

BoxOperand::BoxOperand(Decoder& d, size_t index, size_t offsetsIndex)
    : map(d.address(index, Space::Generic)),
      coordinates(d.coordinates(index, b32Type)),
      rank(d.requireOneOf({"1d", "2d", "3d", "4d", "5d"}) + 1) {
  d.take("tile");
  if (d.take(offsetsIndex ? "tile::gather4" : "tile::scatter4")) mode = FourRows;
  if (d.take(offsetsIndex ? "im2col" : "im2col_no_offs")) mode = Im2col;
  if (offsetsIndex && d.take("im2col::w")) mode = Wide;
  if (offsetsIndex && d.take("im2col::w::128")) mode = Wide128;
  if (mode >= Im2col && offsetsIndex) {
    offsets = d.sources(offsetsIndex, {Type::Bits, 16});
    if (offsets.size() != (mode == Im2col ? rank - 2 : 2))
      d.unsupported("its offsets do not match its mode");
  }
  if (mode == FourRows ? rank != 2 || coordinates.size() != 5 : coordinates.size() != rank)
    d.unsupported("its coordinates do not match its dimensions");
}

Box::Box(Warp& warp, unsigned lane, const BoxOperand& operand)
    : map(readTensorMap(warp, lane, operand.map)),
      mode_(operand.mode),
      rowBytes_(bytesOf(count(0))),
      pitch_(map.interleave ? rowBytes_
             : map.swizzle  ? map.swizzleBytes()
                            : map.rowBits() / 8) {
  checkMode(warp, lane, operand);
  const auto read = [&](Operand source) {
    warp.requireDefined(source, laneBit(lane), "a coordinate of a copy");
    return static_cast<int32_t>(warp.value(source, lane));
  };
  std::ranges::transform(operand.coordinates, start_.begin(), read);
  for (size_t i = 0; i < operand.offsets.size(); ++i)
    offsets_[i + 1] = static_cast<uint16_t>(read(operand.offsets[i]));
  const int64_t halo = map.isWide ? std::exchange(offsets_[1], std::exchange(offsets_[2], 0)) : 0;
  if (halo && map.has128Pixels)
    warp.fail(lane, "unsupported", "the simulator lacks the halo of `im2col::w::128`");

  for (unsigned i = 1; i < map.rank; ++i) {
    rows_ *= count(i);
    const bool startsEarly = start_[i] < restartOf(i) && !map.isWide;
    if (map.isIm2col && i + 1 < map.rank && (startsEarly || start_[i] >= endOf(i)))
      warp.fail(lane, "out-of-bounds",
                text("an im2col copy must start between its corners, from ", restartOf(i), " to ",
                     endOf(i) - 1, ", not at ", start_[i]));
  }
  if (mode_ != BoxOperand::Tile) rows_ = map.isIm2col ? map.box[1] + halo : 4;
  if (!map.interleave && start_[0] * map.elementBits() % (8 * chunkBytes) != 0)
    warp.fail(
        lane, "misaligned",
        text("a TMA copy's rows must start at a multiple of 16 bytes, not at element ", start_[0]));
  if (rows_ * pitch_ >> rankShift)
    warp.fail(lane, "out-of-bounds", "this copy's box is larger than shared memory");
}

void Box::checkMode(const Warp& warp, unsigned lane, const BoxOperand& operand) const {
  if (map.rank != operand.rank)
    warp.fail(lane, "invalid-argument",
              text("this copy has ", counted(operand.rank, "coordinate"),
                   ", but its tensor map has ", counted(map.rank, "dimension")));
  if (map.isIm2col != (mode_ >= BoxOperand::Im2col) || map.isWide != (mode_ >= BoxOperand::Wide) ||
      map.has128Pixels != (mode_ == BoxOperand::Wide128))
    warp.fail(lane, "invalid-argument",
              "a copy must be in an im2col mode exactly when its tensor map is in the same");
  if (mode_ == BoxOperand::FourRows && map.box[1] != 1)
    warp.fail(lane, "invalid-argument",
              text("a gather or scatter needs a box of one row, not ", map.box[1]));
  if (map.swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B)
    warp.fail(lane, "unsupported", "the simulator lacks the swizzle that flips bytes");
  if (map.interleave && (map.isIm2col || map.isPadded() || rowBytes_ % map.swizzleBytes() != 0))
    warp.fail(
        lane, "unsupported",
        "the simulator lacks interleave with im2col, padding or rows that end within a swizzle");
}

int64_t Box::endOf(unsigned dimension) const {
  if (map.isWide && dimension > 1) return start_[dimension] + 1;
  return map.isIm2col ? map.extent(dimension) + map.upperCorner[dimension - 1]
                      : start_[dimension] + side(dimension);
}

int64_t Box::restartOf(unsigned dimension) const {
  if (map.isWide && dimension > 1) return start_[dimension];
  return map.isIm2col ? map.lowerCorner[dimension - 1] : start_[dimension];
}

// Moves on from that row to the next.
void Box::advance(Coordinates& position, uint32_t row) const {
  if (mode_ == BoxOperand::FourRows) {
    position[1] = start_[(row + 1) % 4 + 1];
    return;
  }
  for (unsigned i = 1; i < map.rank; ++i) {
    position[i] += step(i);
    if (i + 1 == map.rank || position[i] < endOf(i)) return;
    position[i] = restartOf(i);
  }
}

// The swizzle acts on addresses.
uint32_t Box::sharedOffset(uint32_t base, uint32_t packedOffset) const {
  const uint32_t offset = pitch_ == rowBytes_
                              ? packedOffset
                              : packedOffset / rowBytes_ * pitch_ +
                                    packedOffset % rowBytes_ / chunkContent() * chunkBytes;
  const uint32_t address = base + offset;
  switch (map.swizzle) {
    case CU_TENSOR_MAP_SWIZZLE_NONE: return offset;
    case CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B: return offset ^ (address >> 2 & 0x60);
    case CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B: return offset ^ (address >> 1 & 0x40);
    default: return offset ^ (address >> 3 & (map.swizzleBytes() - chunkBytes));
  }
}

void Box::findRuns(Warp& warp, unsigned lane, bool writes) {
  if (writes && std::ranges::min(start_) < 0)
    warp.fail(lane, "out-of-bounds", "a TMA store cannot start at a negative coordinate");
  const int64_t first = std::max<int64_t>(start_[0], 0);
  const int64_t end = std::min(start_[0] + map.box[0], map.extent(0));
  Coordinates position = start_;
  for (uint32_t row = 0; first < end && row < rows_; advance(position, row++)) {
    uint64_t address = map.address;
    bool inside = true;
    for (unsigned i = 1; i < map.rank; ++i) {
      const int64_t coordinate = position[i] + offsets_[i];
      inside &= coordinate >= 0 && coordinate < map.extent(i);
      address += coordinate * map.strides[i - 1];
    }
    if (!inside) continue;
    const int64_t stride = step(0), length = stride == 1 ? end - first : 1;
    for (int64_t at = first + (start_[0] - first) % stride; at < end; at += length * stride)
      if (at >= first)
        addRun(warp, lane, writes, address + bytesOf(at),
               row * rowBytes_ + bytesOf((at - start_[0]) / stride), bytesOf(length));
  }
}

void Box::addRun(Warp& warp, unsigned lane, bool writes, uint64_t address, uint32_t packedOffset,
                 uint32_t bytes) {
  if (writes && bytes % chunkBytes != 0)
    warp.fail(lane, "out-of-bounds",
              text("a TMA store writes 16 bytes at a time, so this one writes ",
                   counted(chunkBytes - bytes % chunkBytes, "byte"), " past the end of a row"));
  runs.push_back(
      {locate(warp, lane, Space::Global, address, {bytes, 1, writes}), packedOffset, bytes});
}

uint32_t Box::content() const {
  uint64_t hash = map.address;
  for (unsigned i = 0; i < TensorMap::maxRank; ++i) hash = mixHash(hash, start_[i] + offsets_[i]);
  return hash;
}

}  // namespace cutec::sim
