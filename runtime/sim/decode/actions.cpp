#include "runtime/sim/decode/actions.h"

#include <cfenv>

#include "runtime/sim/text.h"

namespace cutec::sim {

void Formula::connect(Operand result, const Operands& sources, Spread spread, Rounding rounding) {
  result_ = result;
  sourceCount_ = sources.size();
  for (unsigned i = 0; i < mostSources; ++i) sources_[i] = sources[i < sourceCount_ ? i : 0];
  spread_ = spread;
  rounding_ = rounding;
}

void Formula::run(Warp& warp, Mask lanes) const {
  const Lanes* sources[mostSources];
  Mask doubtful = 0;
  for (unsigned i = 0; i < mostSources; ++i) {
    sources[i] = &warp.values(sources_[i]);
    doubtful |= warp.doubtful(sources_[i]);
  }
  Lanes values;
  if (rounding_ == Rounding::Nearest) {
    evaluate(values, sources, lanes);
  } else {
    std::fesetround(rounding_ == Rounding::Zero ? FE_TOWARDZERO
                    : rounding_ == Rounding::Up ? FE_UPWARD
                                                : FE_DOWNWARD);
    evaluate(values, sources, lanes);
    std::fesetround(FE_TONEAREST);
  }
  if (doubtful & lanes) return runWithUndefined(warp, lanes, values);
  warp.write(result_, lanes, values);
}

// The result bits that change when each source's undefined bits are all clear or all set.
Lanes Formula::probe(const Warp& warp, Mask lanes, const Lanes& values) const {
  Lanes extremes[mostSources][2];
  unsigned varying = 0;
  for (unsigned i = 0; i < mostSources; ++i) {
    extremes[i][0] = extremes[i][1] = warp.values(sources_[i]);
    for (unsigned lane : LanesOf(i < sourceCount_ ? lanes & warp.doubtful(sources_[i]) : 0)) {
      const uint64_t undefined = warp.undefinedBits(sources_[i], lane);
      extremes[i][0][lane] &= ~undefined;
      extremes[i][1][lane] |= undefined;
      varying |= 1U << i;
    }
  }
  Lanes changed{};
  for (unsigned choice = 0; choice <= varying; ++choice) {
    if (choice & ~varying) continue;
    const Lanes* sources[mostSources];
    for (unsigned i = 0; i < mostSources; ++i) sources[i] = &extremes[i][choice >> i & 1];
    Lanes probed;
    evaluate(probed, sources, lanes);
    for (unsigned lane : LanesOf(lanes)) changed[lane] |= probed[lane] ^ values[lane];
  }
  return changed;
}

void Formula::runWithUndefined(Warp& warp, Mask lanes, const Lanes& values) const {
  Lanes undefined{};
  uint32_t origin = Warp::noOrigin;
  for (unsigned i = 0; i < sourceCount_; ++i) {
    for (unsigned lane : LanesOf(lanes & warp.doubtful(sources_[i]))) {
      const uint64_t bits = warp.undefinedBits(sources_[i], lane);
      if (bits && origin == Warp::noOrigin) origin = warp.origin(sources_[i]);
      undefined[lane] |= spread_ == Spread::Upward ? bits | -bits : -uint64_t{bits != 0};
    }
  }
  if (spread_ == Spread::Bitwise) undefined = probe(warp, lanes, values);
  warp.write(result_, lanes, values);
  for (unsigned lane : LanesOf(lanes)) warp.undefine(result_, lane, undefined[lane], origin);
}

Mask Meeting::undefined(unsigned index, uint32_t& origin) const {
  Mask found = 0;
  for (unsigned lane : LanesOf(lanes)) {
    if (!warp.undefinedBits(sourceOperand(index, lane), lane)) continue;
    found |= laneBit(lane);
    origin = warp.origin(sourceOperand(index, lane));
  }
  return found;
}

uint64_t Meeting::uniform(unsigned index, std::string_view use) const {
  const uint64_t first = source(index, firstLane(lanes));
  for (unsigned lane : LanesOf(lanes)) {
    warp.requireDefined(sourceOperand(index, lane), laneBit(lane), use);
    if (source(index, lane) != first)
      warp.fail(lane, "invalid-argument",
                text(use, " must be the same in the whole warp, but is both ", first, " and ",
                     source(index, lane)));
  }
  return first;
}

}  // namespace cutec::sim
