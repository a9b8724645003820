// Shuffles, votes and the other instructions in which a warp's lanes exchange values.
#include <algorithm>

#include "runtime/sim/instructions/float.h"

namespace cutec::sim {
namespace {

constexpr U64 allBits = ~U64{0};

// The mask is always the last operand.
template <class Function>
void emitMeeting(Decoder& d, Operands sources, Operands results, Function function) {
  const Operand members = d.source(d.operandCount() - 1, b32Type);
  d.meet(members, std::move(sources), std::move(results), makeCollective(std::move(function)));
}

// A result and the predicate after it, which may be left out.
Operands resultPair(Decoder& d) {
  Operands results = d.results();
  if (results.size() == 1) results.push_back(d.temporary(1));
  return results;
}

void decodeShuffle(Decoder& d) {
  enum Mode : uint8_t { Up, Down, Butterfly, Index };
  const int mode = d.requireOneOf({"up", "down", "bfly", "idx"});
  emitMeeting(d, d.sourceList(1, 3, d.type()), resultPair(d), [mode](const Meeting& meeting) {
    Warp& warp = meeting.warp;
    Lanes values;
    Lanes undefined;
    uint32_t origins[warpSize];
    Mask inRange = 0;
    for (unsigned lane : LanesOf(meeting.lanes)) {
      for (unsigned source : {1, 2})
        warp.requireDefined(meeting.sourceOperand(source, lane), laneBit(lane),
                            "the lane of a shuffle");
      const int self = static_cast<int>(lane);
      const int distance = static_cast<int>(meeting.source(1, lane) % warpSize);
      const int control = static_cast<int>(meeting.source(2, lane));
      const int segment = control >> 8 & 31;
      const int bound = (self & segment) | (control & 31 & ~segment);
      const int wanted = mode == Up          ? self - distance
                         : mode == Down      ? self + distance
                         : mode == Butterfly ? self ^ distance
                                             : (self & segment) | (distance & ~segment);
      const bool valid = mode == Up ? wanted >= bound : wanted <= bound;
      const unsigned from = valid ? wanted : lane;
      inRange |= Mask{valid} << lane;

      const bool present = meeting.lanes & laneBit(from);
      const Operand source = meeting.sourceOperand(0, present ? from : lane);
      values[lane] = present ? warp.value(source, from) : 0;
      undefined[lane] = present ? warp.undefinedBits(source, from) : allBits;
      origins[lane] = present ? warp.origin(source) : warp.pcOf(lane);
    }
    for (unsigned lane : LanesOf(meeting.lanes)) {
      meeting.set(0, lane, values[lane], undefined[lane], origins[lane]);
      meeting.set(1, lane, inRange >> lane & 1);
    }
  });
}

void decodeVote(Decoder& d) {
  enum Mode : uint8_t { All, Any, Uniform, Ballot };
  const int mode = d.requireOneOf({"all", "any", "uni", "ballot"});
  d.type();
  emitMeeting(d, {d.source(1, predType)}, {d.result()}, [mode](const Meeting& meeting) {
    uint32_t origin = Warp::noOrigin;
    const Mask unknown = meeting.undefined(0, origin);
    Mask ayes = 0;
    for (unsigned lane : LanesOf(meeting.lanes & ~unknown)) ayes |= meeting.source(0, lane) << lane;
    const Mask noes = meeting.lanes & ~unknown & ~ayes;
    const U64 results[] = {!noes, ayes != 0, !ayes || !noes, ayes};
    const bool settled[] = {noes != 0, ayes != 0, ayes && noes, false};
    const U64 undefined = mode == Ballot ? unknown : unknown && !settled[mode];
    for (unsigned lane : LanesOf(meeting.lanes))
      meeting.set(0, lane, results[mode], undefined, origin);
  });
}

void decodeMatch(Decoder& d) {
  const bool all = d.requireOneOf({"any", "all"}) == 1;
  d.requireOneOf({"sync"});
  emitMeeting(d, {d.source(1, d.type())}, resultPair(d), [all](const Meeting& meeting) {
    uint32_t origin = Warp::noOrigin;
    const U64 undefined = meeting.undefined(0, origin) ? allBits : 0;
    Mask peers[warpSize] = {};
    for (unsigned lane : LanesOf(meeting.lanes))
      for (unsigned other : LanesOf(meeting.lanes))
        peers[lane] |= Mask{meeting.source(0, lane) == meeting.source(0, other)} << other;
    for (unsigned lane : LanesOf(meeting.lanes)) {
      const bool unanimous = peers[lane] == meeting.lanes;
      meeting.set(0, lane, all && !unanimous ? 0 : peers[lane], undefined, origin);
      meeting.set(1, lane, unanimous, undefined, origin);
    }
  });
}

void decodeReduce(Decoder& d) {
  enum Operation : uint8_t { Add, Min, Max, And, Or, Xor };
  const int operation = d.requireOneOf({"add", "min", "max", "and", "or", "xor"});
  const Type type = d.type();
  const bool nanWins = d.take("NaN");
  const U64 kept = d.take("abs") ? f32Format.nan() : allBits;
  auto combine = [=](U64 a, U64 b) {
    if (type.isFloat()) return floatExtreme(*type.format, a, b, operation == Max, nanWins);
    const U64 results[] = {a + b, type.less(a, b) ? a : b, type.less(a, b) ? b : a, a & b, a | b,
                           a ^ b};
    return results[operation];
  };
  emitMeeting(d, {d.source(1, type)}, {d.result()}, [=](const Meeting& meeting) {
    uint32_t origin = Warp::noOrigin;
    const U64 undefined = meeting.undefined(0, origin) ? allBits : 0;
    const unsigned first = firstLane(meeting.lanes);
    U64 total = meeting.source(0, first) & kept;
    for (unsigned lane : LanesOf(meeting.lanes & ~laneBit(first)))
      total = combine(total, meeting.source(0, lane) & kept);
    for (unsigned lane : LanesOf(meeting.lanes)) meeting.set(0, lane, total, undefined, origin);
  });
}

void decodeElect(Decoder& d) {
  emitMeeting(d, {}, resultPair(d), [](const Meeting& meeting) {
    const unsigned leader = firstLane(meeting.lanes);
    for (unsigned lane : LanesOf(meeting.lanes)) {
      meeting.set(0, lane, leader);
      meeting.set(1, lane, lane == leader);
    }
  });
}

void decodeActiveMask(Decoder& d) {
  d.type();
  d.run([result = d.result()](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) warp.define(result, lanes)[lane] = lanes;
  });
}

}  // namespace

void addWarpInstructions(InstructionSet& set) {
  set.add({"bar.warp.sync"}, [](Decoder& d) { emitMeeting(d, {}, {}, [](const Meeting&) {}); });
  set.add({"shfl.sync"}, decodeShuffle);
  set.add({"vote.sync"}, decodeVote);
  set.add({"match"}, decodeMatch);
  set.add({"redux.sync"}, decodeReduce);
  set.add({"elect.sync"}, decodeElect);
  set.add({"activemask"}, decodeActiveMask);
}

}  // namespace cutec::sim
