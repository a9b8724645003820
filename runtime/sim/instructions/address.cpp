// Conversions between the addresses of state spaces and of blocks.
#include "runtime/sim/instructions/instructions.h"
#include "runtime/sim/machine/cluster.h"

namespace cutec::sim {
namespace {

constexpr U64 rankBits = lowBits(32) & ~lowBits(rankShift);

void decodeConvertAddress(Decoder& d) {
  const bool fromGeneric = d.take("to");
  const U64 base = windowBase(d.space());
  d.compute(d.result(), {d.source(1, d.type())}, Spread::Whole,
            [addend = fromGeneric ? -base : base](U64 address) { return address + addend; });
}

void decodeIsInSpace(Decoder& d) {
  const Space space = d.space();
  const Operand rank = d.temporary(32);
  d.run([=](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) warp.define(rank, lanes)[lane] = warp.block.rank;
  });
  d.compute(d.result(), {d.source(1, b64Type), rank}, Spread::Whole,
            [=](U64 address, U64 ownRank) -> U64 {
              if (space == Space::Shared && (address & rankBits) >> rankShift != ownRank)
                return false;
              return windowBase(spaceOf(address)) == windowBase(space);
            });
}

void decodeMapToBlock(Decoder& d) {
  d.space();
  const Operand address = d.source(1, d.type());
  d.compute(d.result(), {address, d.source(2, b32Type)}, Spread::Whole,
            [](U64 own, U64 rank) { return (own & ~rankBits) | (rank << rankShift & rankBits); });
}

void decodeGetRank(Decoder& d) {
  d.space();
  d.compute(d.result(), {d.source(1, d.type())}, Spread::Whole,
            [](U64 address) { return (address & rankBits) >> rankShift; });
}

}  // namespace

void addAddressInstructions(InstructionSet& set) {
  set.add({"cvta"}, decodeConvertAddress);
  set.add({"isspacep"}, decodeIsInSpace);
  set.add({"mapa"}, decodeMapToBlock);
  set.add({"getctarank"}, decodeGetRank);
}

}  // namespace cutec::sim
