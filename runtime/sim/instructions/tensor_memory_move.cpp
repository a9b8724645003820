// `tcgen05.ld` and `tcgen05.st`. Each has its effect at once, but its access goes on until a wait
// demands that it finish.
#include "runtime/sim/instructions/float.h"
#include "runtime/sim/instructions/matrix.h"
#include "runtime/sim/instructions/tensor_memory.h"

namespace cutec::sim {
namespace {

// How a warp's registers lie in tensor memory.
class Transfer {
 public:
  // The address is operand `index`. The offset of a shape with two halves follows it.
  Transfer(Decoder& d, size_t index, std::string_view packing)
      : shape_(Shape(d.requireOneOf({"32x32b", "16x32bx2", "16x64b", "16x128b", "16x256b"}))),
        registers_(1U << d.requireOneOf({"x1", "x2", "x4", "x8", "x16", "x32", "x64", "x128"})
                      << (shape_ > S16x64 ? shape_ - S16x64 : 0)),
        parts_(d.take(packing) ? 2 : 1),
        address_(d.address(index, Space::Generic)),
        secondHalf_(hasHalves() ? d.immediate(index + 1) : 0) {}

  bool hasHalves() const { return shape_ == S16x32x2; }
  unsigned partBits() const { return 32 / parts_; }

  void requireCount(const Operands& registers) const {
    if (registers.size() != registers_)
      Decoder::unsupported("its registers do not match its shape");
  }

  // Calls `visit(register, thread, shift, word)` for each part of each register.
  template <class Visit>
  void each(Warp& warp, const Access& access, Visit visit) const {
    TmemAddress start(uniformValue(warp, address_.base, "an address in tensor memory") +
                      address_.offset);
    // A GPU supplies the warp's quarter itself, and kernels leave it out.
    if (start.lane >= warpSize && start.lane < firstLaneOf(warp)) warnOfQuarter(warp, start.lane);
    if (start.lane < std::max(warpSize, firstLaneOf(warp)))
      start.lane = firstLaneOf(warp) + start.lane % warpSize;
    const Mask bands = checkLanes(warp, start.lane);
    const unsigned columns = registers_ * parts_ * (shape_ >= S16x64 ? 2 : 1);
    const TmemView first = accessTmem(warp, warp.block, {bands, start.column, columns}, access);
    const TmemView second =
        hasHalves()
            ? accessTmem(warp, warp.block, {bands, start.column + secondHalf_, columns}, access)
            : first;
    for (unsigned index = 0; index < registers_; ++index) {
      for (unsigned thread = 0; thread < warpSize; ++thread) {
        const auto [lane, column] = position(index, thread);
        TmemWord* words = (thread < bandLanes ? first : second)[start.lane + lane];
        for (unsigned part = 0; part < parts_; ++part)
          visit(index, thread, part * partBits(), words[column * parts_ + part]);
      }
    }
  }

 private:
  enum Shape : uint8_t { S32x32, S16x32x2, S16x64, S16x128, S16x256 };

  // The lane and the column of a thread's register.
  std::pair<unsigned, unsigned> position(unsigned index, unsigned thread) const {
    const unsigned group = thread / 4, member = thread % 4;
    switch (shape_) {
      case S32x32: return {thread, index};
      case S16x32x2: return {thread % bandLanes, index};
      case S16x64: return {group + member % 2 * 8, index * 2 + member / 2};
      case S16x128: return {group + index % 2 * 8, index / 2 * 4 + member};
      default: return {group + index / 2 % 2 * 8, index / 4 * 8 + member * 2 + index % 2};
    }
  }

  static unsigned firstLaneOf(const Warp& warp) { return warp.index * warpSize % tmemLanes; }

  // Some kernels count quarters from the first warp of a smaller group.
  static void warnOfQuarter(const Warp& warp, unsigned lane) {
    if (const uint32_t pc = warp.pcOf(0); warp.cluster.isNews(Verdict::Warning, pc, pc))
      warp.report(Verdict::Warning, pc, 0, "out-of-bounds",
                  text("this names lane ", lane, " of tensor memory, but warp ", warp.index,
                       " reaches only its own quarter, from lane ", firstLaneOf(warp)));
  }

  // Gives the bands that start at that lane.
  Mask checkLanes(const Warp& warp, unsigned first) const {
    const unsigned count = shape_ == S32x32 ? warpSize : bandLanes;
    const unsigned own = firstLaneOf(warp);
    if (first < own || first + count > own + warpSize)
      warp.fail(0, "out-of-bounds",
                text("this reaches lanes ", first, " to ", first + count - 1,
                     " of tensor memory, but warp ", warp.index, " has only lanes ", own, " to ",
                     own + warpSize - 1));
    if (first % bandLanes != 0)
      warp.fail(0, "misaligned",
                text("a lane of tensor memory must be a multiple of 16 here, not ", first));
    return lowBits(count / bandLanes) << first / bandLanes;
  }

  Shape shape_;
  unsigned registers_;
  unsigned parts_;  // Of a register. Each is in the low bits of a column of its own.
  Address address_;
  unsigned secondHalf_;
};

// The least or greatest of what each thread has loaded.
void emitReduction(Decoder& d, const Operands& loaded) {
  const bool greatest = d.requireOneOf({"min", "max"}) == 1;
  const Type type = d.type();
  const U64 kept = d.take("abs") ? f32Format.nan() : lowBits(32);
  const bool nanWins = d.take("NaN");
  const Operand result = d.result(1);
  d.move(result, loaded[0]);
  for (Operand next : loaded)
    d.compute(result, {result, next}, Spread::Whole, [=](U64 a, U64 b) {
      if (type.isFloat()) return floatExtreme(f32Format, a & kept, b & kept, greatest, nanWins);
      return type.less(a, b) == greatest ? b : a;
    });
}

void decodeLoad(Decoder& d) {
  const bool reduces = d.take("red");
  const Operands results = d.results();
  const Transfer transfer(d, reduces ? 2 : 1, "pack::16b");
  transfer.requireCount(results);
  if (!reduces) d.requireOneOf({"b32"});
  emitForWholeWarp(d, [=](Warp& warp) {
    const Access access = warp.states.get<TmemLoads>().start(warp, allLanes, TmemAccess::load);
    const U64 mask = lowBits(transfer.partBits());
    transfer.each(
        warp, access, [&](unsigned index, unsigned thread, unsigned shift, TmemWord word) {
          const Operand result = results[index];
          const U64 undefined =
              (shift ? warp.undefinedBits(result, thread) : 0) | (~word.defined & mask) << shift;
          U64& value = warp.define(result, laneBit(thread))[thread];
          value = (shift ? value : 0) | (word.value & mask) << shift;
          if (undefined) warp.undefine(result, thread, undefined, access.pc);
        });
  });
  if (reduces) emitReduction(d, results);
}

void decodeStore(Decoder& d) {
  const Transfer transfer(d, 0, "unpack::16b");
  const Operands sources = d.sources(transfer.hasHalves() ? 2 : 1, b32Type);
  transfer.requireCount(sources);
  d.requireOneOf({"b32"});
  emitForWholeWarp(d, [=](Warp& warp) {
    const U64 mask = lowBits(transfer.partBits());
    transfer.each(warp, warp.states.get<TmemStores>().start(warp, allLanes, TmemAccess::store),
                  [&](unsigned index, unsigned thread, unsigned shift, TmemWord& word) {
                    word.value = warp.value(sources[index], thread) >> shift & mask;
                    word.defined = ~warp.undefinedBits(sources[index], thread) >> shift & mask;
                  });
  });
}

template <class Stream>
void decodeWait(Decoder& d) {
  emitForWholeWarp(d, [](Warp& warp) {
    Clock finished;
    warp.states.get<Stream>().finish(allLanes, finished);
    warp.acquire(allLanes, finished);
  });
}

}  // namespace

void addTensorMemoryMoveInstructions(InstructionSet& set) {
  set.add({"tcgen05.ld"}, decodeLoad);
  set.add({"tcgen05.st"}, decodeStore);
  set.add({"tcgen05.wait::st"}, decodeWait<TmemStores>);
  set.add({"tcgen05.wait::ld"}, decodeWait<TmemLoads>);
  set.add({"tcgen05.fence::before_thread_sync"}, [](Decoder& d) { d.run(fenceBeforeSync); });
  set.add({"tcgen05.fence::after_thread_sync"}, [](Decoder& d) { d.run(fenceAfterSync); });
}

}  // namespace cutec::sim
