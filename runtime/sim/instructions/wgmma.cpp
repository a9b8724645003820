// `wgmma`. Each warp works out its 16 rows when it starts the product. But until a wait demands
// that the product finish, its reads of shared memory go on and its results are in flight.
#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "runtime/sim/instructions/matrix_descriptor.h"

namespace cutec::sim {
namespace {

constexpr unsigned groupWarps = 4;

// A product is the work of four warps, so it finishes only after all have started it. Its time is
// its number in the order in which they did.
class Warpgroup {
 public:
  explicit Warpgroup(Agent agent) : agent_(agent) {}

  // Gives what stands for the product's reads.
  Access start(Warp& warp) {
    Member& member = members_[warp.index % groupWarps];
    member.inFlight.push_back(warp.pcOf(0));
    Access access = accessBy(warp, 0, Access::AsyncRead);
    access.lanes = allLanes;
    access.agent = agent_;
    access.time = ++member.started;
    return access;
  }

  void commit(const Warp& warp) {
    Member& member = members_[warp.index % groupWarps];
    member.groups.push_back(member.started);
  }

  void wait(Warp& warp, uint64_t pending) {
    Member& member = members_[warp.index % groupWarps];
    if (member.groups.size() <= pending) return;
    for (; member.groups.size() > pending; member.groups.pop_front())
      member.awaited = member.groups.front();
    member.waiter = &warp;
    warp.suspend(allLanes);
    wake();
  }

  void wake() {
    const uint32_t finishable = std::ranges::min_element(members_, {}, &Member::started)->started;
    for (Member& member : members_)
      if (member.waiter && member.awaited <= finishable) finish(member);
  }

  std::string describeWait(const Warp& warp) const {
    const Member& waiting = members_[warp.index % groupWarps];
    for (unsigned i = 0; waiting.waiter && i < groupWarps; ++i)
      if (members_[i].started < waiting.awaited)
        return text("warp ", warp.index / groupWarps * groupWarps + i,
                    " has not started the warpgroup's MMA");
    return "";
  }

 private:
  struct Member {
    uint32_t started = 0;
    uint32_t awaited = 0;
    Warp* waiter = nullptr;
    std::deque<uint32_t> groups;    // The time of each one's last product.
    std::deque<uint32_t> inFlight;  // The instruction of each of the latest products.
  };

  void finish(Member& member) const {
    Warp& warp = *std::exchange(member.waiter, nullptr);
    while (member.inFlight.size() > member.started - member.awaited) member.inFlight.pop_front();
    warp.land([&](uint32_t pc) { return std::ranges::count(member.inFlight, pc) == 0; });
    Clock finished;
    finished.add(agent_, allLanes, member.awaited);
    warp.acquire(allLanes, finished);
    warp.resume(allLanes);
    ++warp.cluster.changes;
  }

  Agent agent_;
  Member members_[groupWarps];
};

class Warpgroups : public State {
 public:
  static Warpgroup& of(Warp& warp) {
    auto& groups = warp.block.states.get<Warpgroups>().groups_;
    const unsigned index = warp.index / groupWarps;
    if (const auto found = groups.find(index); found != groups.end()) return found->second;
    const uint64_t threads = warp.cluster.launch.block.volume();
    if (threads < (index + 1) * groupWarps * warpSize)
      warp.fail(0, "invalid-argument",
                text("wgmma needs whole warpgroups of 128 threads, but the block has ", threads));
    return groups.try_emplace(index, warp.cluster.newAgent()).first->second;
  }

  std::string describeWait(const Warp& warp, unsigned /*lane*/) const override {
    const auto found = groups_.find(warp.index / groupWarps);
    return found == groups_.end() ? "" : found->second.describeWait(warp);
  }

 private:
  std::map<unsigned, Warpgroup> groups_;
};

// Finds a missing `wgmma.fence`. LLVM may copy registers anywhere, so it is the values that count.
class RegisterFence : public State {
 public:
  void pass() { isFresh_ = true; }
  // The registers are the thread's again.
  void lapse() { isFresh_ = false; }

  // `sums` are those that it adds to.
  void check(const Warp& warp, const Operands& sums, bool takesRegisters) const {
    const bool isUntouched =
        sums.empty() ? !results_.empty() : std::ranges::count(results_, hashOf(warp, sums)) != 0;
    const uint32_t pc = warp.pcOf(0);
    if (isFresh_ || (isUntouched && !takesRegisters) ||
        !warp.cluster.isNews(Verdict::Warning, pc, pc))
      return;
    warp.report(
        Verdict::Warning, pc, 0, "data-race",
        "no `wgmma.fence` comes between this MMA and the thread's own use of its registers");
  }

  void remember(const Warp& warp, const Operands& sums) {
    constexpr size_t mostKept = 64;
    if (results_.size() == mostKept) results_.pop_front();
    results_.push_back(hashOf(warp, sums));
  }

 private:
  static uint64_t hashOf(const Warp& warp, const Operands& sums) {
    uint64_t hash = 0;
    for (Operand sum : sums) hash = mixHash(hash, warp.value(sum, 0));
    return hash;
  }

  bool isFresh_ = false;
  std::deque<uint64_t> results_;
};

struct SharedOperand {
  // Fills `factor` with the rows from `firstRow` on.
  void read(Warp& warp, Factor& factor, unsigned firstRow, const Access& access) const {
    SharedMatrix::ofWarpgroup(uniformValue(warp, descriptor, "a matrix descriptor"), transposed)
        .within(warp.kernel.code[access.pc].arrays, index, count)
        .read(warp, factor, {warp.block.rank, firstRow, factor.rows}, access);
  }

  Operand descriptor;
  bool transposed = false;
  // Among the instruction's matrices in shared memory.
  unsigned index = 0, count = 1;
};

void decodeProduct(Decoder& d) {
  const bool sparse = d.take("sp");
  Product product = Product::decode(d, groupWarps * warpRows, false, sparse);
  const unsigned stored = product.k >> sparse;
  product.hasShortSums = product.a.isFloat() && product.a.bits == 8;
  const Operands sums = product.results(d);
  Operands registers;
  SharedOperand a, b{d.source(2, b64Type)};
  if (d.isVector(1)) {
    registers = Product::registers(d, 1, warpRows * stored / warpSize, product.a);
  } else {
    a.descriptor = d.source(1, b64Type);
    b.index = 1;
    a.count = b.count = 2;
  }
  std::optional<RegisterMetadata> metadata;
  if (sparse) metadata.emplace(d, 3, product);
  size_t next = sparse ? 5 : 3;
  const Operand accumulates = d.source(next++, predType);
  double scale = 1;
  for (int i = 0; product.a.isFloat() && i < 2; ++i)
    scale *= static_cast<int32_t>(d.immediate(next++));
  if (product.a.bits == 16) {
    a.transposed = registers.empty() && d.immediate(next++);
    b.transposed = d.immediate(next);
  }

  emitForWholeWarp(d, [=](Warp& warp) {
    Warpgroup& group = Warpgroups::of(warp);
    const Access access = group.start(warp);
    Factor left(product.a, warpRows, stored);
    Factor right(product.b, product.n, product.k);
    if (registers.empty()) {
      a.read(warp, left, warp.index % groupWarps * warpRows, access);
    } else {
      left.read(warp, registers);
    }
    if (metadata) metadata->expand(warp, left);
    b.read(warp, right, 0, access);
    const bool adds = uniformValue(warp, accumulates, "an MMA's accumulate flag");
    const Operands addends = adds ? sums : Operands{};
    RegisterFence& fence = warp.states.get<RegisterFence>();
    fence.check(warp, addends, !registers.empty());
    product.run(warp, left, right, scale, addends, product.d, sums);
    fence.remember(warp, sums);
    for (Operand sum : sums)
      if (!warp.doubtful(sum)) warp.setInFlight(sum, access.pc);
    group.wake();
  });
}

void decodeWait(Decoder& d) {
  emitForWholeWarp(d, [pending = d.immediate(0)](Warp& warp) {
    if (pending == 0) warp.states.get<RegisterFence>().lapse();
    Warpgroups::of(warp).wait(warp, pending);
  });
}

}  // namespace

void addWgmmaInstructions(InstructionSet& set) {
  set.add({"wgmma.mma_async"}, decodeProduct);
  set.add({"wgmma.wait_group"}, decodeWait);
  set.add({"wgmma.commit_group"}, [](Decoder& d) {
    emitForWholeWarp(d, [](Warp& warp) { Warpgroups::of(warp).commit(warp); });
  });
  set.add({"wgmma.fence"}, [](Decoder& d) {
    emitForWholeWarp(d, [](Warp& warp) { warp.states.get<RegisterFence>().pass(); });
  });
}

}  // namespace cutec::sim
