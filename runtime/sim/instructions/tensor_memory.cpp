// Allocates tensor memory, and checks each access to it.
#include "runtime/sim/instructions/tensor_memory.h"

#include <algorithm>
#include <deque>
#include <map>

#include "runtime/sim/instructions/matrix.h"

namespace cutec::sim {
namespace {

constexpr unsigned tmemColumns = 512;
// On sm_107, an exclusive allocation can have these too.
constexpr unsigned extraColumns = 64;
constexpr unsigned fewestColumns = 32;
// What a column of one band counts as in the race detector.
constexpr unsigned cellBytes = 16;

struct Allocation {
  Allocation(const Warp& owner, uint32_t pc, unsigned columns)
      : owner(owner), pc(pc), columns(columns), words(size_t{tmemLanes} * columns) {
    races.reset(tmemLanes / bandLanes * columns * cellBytes);
  }

  const Warp& owner;
  uint32_t pc;
  unsigned columns;
  std::vector<TmemWord> words;
  RaceDetector races;
  // The last thread to give the tensor core work here, and whether any other has.
  std::optional<std::pair<Agent, Mask>> issuer;
  bool hasSeveralIssuers = false;
};

// A warp that waits in `tcgen05.alloc`.
struct Claim {
  Warp* warp;
  unsigned columns;
  unsigned blocks;
  Place result;
};

struct TensorMemory : State {
  static TensorMemory& of(Block& block) { return block.states.get<TensorMemory>(); }

  bool isFree(unsigned first, unsigned columns) const {
    return std::ranges::none_of(allocations, [&](const auto& entry) {
      return entry.first < first + columns && first < entry.first + entry.second.columns;
    });
  }

  void grant(unsigned first) {
    const Claim claim = claims.front();
    claims.pop_front();
    allocations.try_emplace(first, *claim.warp, claim.warp->pcOf(0), claim.columns);
    claim.result.store(0, 4, first);
    claim.warp->resume(allLanes);
    ++claim.warp->cluster.changes;
  }

  void threadsExited(Warp& warp) override {
    if (warp.block.liveWarps || allocations.empty()) return;
    const Allocation& leaked = allocations.begin()->second;
    leaked.owner.failAt(leaked.pc, 0, "tmem-leak",
                        text("the block exits without freeing these ", leaked.columns,
                             " columns of tensor memory"));
  }

  std::string describeWait(const Warp& warp, unsigned /*lane*/) const override {
    const auto claim = std::ranges::find(claims, &warp, &Claim::warp);
    if (claim == claims.end()) return "";
    if (claim->blocks == 2 && of(*warp.cluster.blocks[warp.block.rank ^ 1]).claims.empty())
      return "the other block of the pair has not asked for tensor memory";
    return text("tensor memory has no ", claim->columns, " free columns");
  }

  std::map<unsigned, Allocation> allocations;  // By their first column.
  std::deque<Claim> claims;
  unsigned lastColumns = tmemColumns + extraColumns;
  bool relinquished = false;
};

// Grants the block's oldest claim, with its peer's if it is for a pair, and says if it could.
bool grantClaim(Block& block) {
  TensorMemory& own = TensorMemory::of(block);
  if (own.claims.empty()) return false;
  const Claim claim = own.claims.front();
  TensorMemory& peer = TensorMemory::of(*block.cluster.blocks[block.rank ^ (claim.blocks - 1)]);
  if (peer.claims.empty()) return false;
  if (const unsigned other = peer.claims.front().columns; other != claim.columns)
    claim.warp->fail(
        0, "invalid-argument",
        text("this asks for ", claim.columns,
             " columns of tensor memory, but the other block of the pair for ", other));
  const unsigned end = std::max(tmemColumns, claim.columns);
  for (unsigned step = 0; step + claim.columns <= end; step += claim.columns) {
    // A seed shows up kernels that take the address to be 0.
    const unsigned first = block.cluster.launch.options.seed ? end - claim.columns - step : step;
    if (!own.isFree(first, claim.columns) || !peer.isFree(first, claim.columns)) continue;
    own.grant(first);
    if (&peer != &own) peer.grant(first);
    return true;
  }
  return false;
}

void decodeAllocate(Decoder& d) {
  const unsigned blocks = takeBlockCount(d);
  d.requireOneOf({"b32"});
  const bool isExclusive = d.take("exclusive");
  const Address address = d.address(0, d.space());
  emitForWholeWarp(d, [=, count = d.source(1, b32Type)](Warp& warp) {
    firstOfGroup(warp, 0, blocks);
    TensorMemory& memory = TensorMemory::of(warp.block);
    const unsigned columns = uniformValue(warp, count, "a count of columns");
    const unsigned most = tmemColumns + (warp.cluster.launch.sm == 107 ? extraColumns : 0);
    if (isExclusive && (!columns || columns > most || columns % fewestColumns))
      warp.fail(0, "invalid-argument",
                text("an exclusive count of columns must be a multiple of 32 up to ", most,
                     ", not ", columns));
    if (!isExclusive &&
        (columns < fewestColumns || columns > tmemColumns || !std::has_single_bit(columns)))
      warp.fail(0, "invalid-argument",
                text("a count of columns must be a power of two from 32 to 512, not ", columns));
    if (memory.relinquished)
      warp.fail(0, "invalid-argument", "the block has given up its right to tensor memory");
    // Kernels that run on real GPUs do this.
    if (const uint32_t pc = warp.pcOf(0);
        columns > memory.lastColumns && warp.cluster.isNews(Verdict::Warning, pc, pc))
      warp.report(
          Verdict::Warning, pc, 0, "invalid-argument",
          text("this allocates ", columns, " columns of tensor memory after ", memory.lastColumns,
               ", but the PTX manual says that the count must not grow"));
    memory.lastColumns = columns;

    const Place result = locateShared(warp, 0, address, {4, 4, true});
    checkRace(warp, result, 4, accessInMeeting(warp, 0, Access::Write));
    memory.claims.push_back({&warp, columns, blocks, result});
    warp.suspend(allLanes);
    while (grantClaim(warp.block)) continue;
  });
}

void decodeDeallocate(Decoder& d) {
  takeBlockCount(d);
  d.take("exclusive");
  d.requireOneOf({"b32"});
  emitForWholeWarp(d, [operands = d.sourceList(0, 2, b32Type)](Warp& warp) {
    const unsigned first = uniformValue(warp, operands[0], "an address in tensor memory");
    const unsigned columns = uniformValue(warp, operands[1], "a count of columns");
    auto& allocations = TensorMemory::of(warp.block).allocations;
    const auto found = allocations.find(first);
    if (found == allocations.end() || found->second.columns != columns)
      warp.fail(0, "invalid-argument",
                text("the block has no allocation of ", counted(columns, "column"),
                     " at the tensor-memory address ", Hex{first}));
    accessTmem(warp, warp.block, {TmemRegion::allBands, first, columns},
               accessInMeeting(warp, 0, TmemAccess::deallocation));
    allocations.erase(found);
    while (grantClaim(warp.block)) continue;
  });
}

void decodeRelinquish(Decoder& d) {
  takeBlockCount(d);
  emitForWholeWarp(d, [](Warp& warp) { TensorMemory::of(warp.block).relinquished = true; });
}

const char* nameOf(const Access& access) {
  switch (access.kind) {
    case TmemAccess::load: return "load";
    case TmemAccess::store: return "store";
    case TmemAccess::coreRead: return "MMA";
    case TmemAccess::coreWrite: return "MMA or copy";
    default: return "deallocation";
  }
}

// All that came before a fence in any warp of the cluster, or in one warp.
struct Fenced : State {
  Clock clock;
};

void reportRace(const Warp& warp, Verdict verdict, const Access& access, const Access& earlier,
                std::string_view reason) {
  if (!warp.cluster.isNews(verdict, access.pc, earlier.pc)) return;
  const ThreadId other = warp.cluster.warps[earlier.warp]->threadId(firstLane(earlier.lanes));
  warp.report(
      verdict, access.pc, firstLane(access.lanes), "data-race",
      text("this ", nameOf(access), " races with an earlier ", nameOf(earlier),
           " in tensor memory"),
      warp.kernel.notesOn(earlier.pc, text("the ", nameOf(earlier), " by ", other, ", ", reason)));
}

void judge(Warp& warp, const Access& access, const Conflict& conflict, const Clock& known) {
  const Access& earlier = conflict.earlier;
  if (conflict.order != Order::None) return;
  if (earlier.kind != TmemAccess::load)
    return reportRace(warp, Verdict::Error, access, earlier, "which may not have finished");
  if (known.own(Order::Timing).unseen(TmemStream::issuerOf(earlier), 1, earlier.time))
    return reportRace(warp, Verdict::Error, access, earlier, "with no barrier after it");
  // A GPU waits for a load before any use of its registers, which most kernels make first.
  const bool isUnfinished =
      std::ranges::count(warp.kernel.survey.unfinishedLoads, warp.kernel.code[earlier.pc].loc);
  reportRace(warp, isUnfinished ? Verdict::Warning : Verdict::Pedantic, access, earlier,
             "with no `tcgen05.wait::ld` after it");
}

// What the race detector leaves: the order of the tensor core's own work, and the fences.
void checkIssue(Warp& warp, const Access& access, const Access& earlier, const Clock& known) {
  if (earlier.kind == TmemAccess::deallocation || (!earlier.writes() && !access.writes())) return;
  const auto isIssuedIn = [&](const Clock& clock) {
    return !clock.own(Order::Timing)
                .unseen(TmemStream::issuerOf(earlier), earlier.lanes, earlier.time);
  };
  const bool bothCore = earlier.isAtomic() && access.isAtomic();
  if (earlier.warp == access.warp && earlier.lanes & access.lanes) {
    if (bothCore && !earlier.writes() && earlier.unseenIn(known.own(Order::Timing)))
      reportRace(warp, Verdict::Pedantic, access, earlier, "which the manual lets it overtake");
  } else if (!isIssuedIn(known)) {
    if (bothCore) reportRace(warp, Verdict::Error, access, earlier, "with no barrier after it");
  } else if (!isIssuedIn(warp.cluster.states.get<Fenced>().clock)) {
    reportRace(warp, Verdict::Pedantic, access, earlier,
               "with no `tcgen05.fence::before_thread_sync` after it");
  } else if (access.kind != TmemAccess::deallocation &&
             !isIssuedIn(warp.states.get<Fenced>().clock)) {
    reportRace(warp, Verdict::Pedantic, access, earlier,
               "with no `tcgen05.fence::after_thread_sync` after the barrier");
  }
}

}  // namespace

TmemView accessTmem(Warp& warp, Block& block, TmemRegion region, const Access& access) {
  const unsigned lane = firstLane(access.lanes), end = region.firstColumn + region.columns;
  auto& allocations = TensorMemory::of(block).allocations;
  const auto found = std::ranges::find_if(allocations, [&](const auto& entry) {
    return entry.first <= region.firstColumn && end <= entry.first + entry.second.columns;
  });
  if (found == allocations.end()) {
    std::vector<Note> notes;
    for (const auto& [first, allocation] : allocations)
      notes.push_back(
          {warp.kernel.place(allocation.pc),
           text("columns ", first, " to ", first + allocation.columns - 1, " are allocated here")});
    warp.fail(
        lane, "out-of-bounds",
        text("this ", nameOf(access), " reaches columns ", region.firstColumn, " to ", end - 1,
             " of the tensor memory of block ", block.index, ", which no allocation holds"),
        std::move(notes));
  }

  // A warp's own loads and stores keep their order.
  Clock known = warp.clocks().of(lane);
  if (!access.isAtomic()) {
    warp.states.get<TmemLoads>().finish(allLanes, known);
    warp.states.get<TmemStores>().finish(allLanes, known);
  }
  Allocation& allocation = found->second;
  if (access.isAtomic()) {
    const std::pair<Agent, Mask> issuer{access.warp, access.lanes};
    allocation.hasSeveralIssuers |= allocation.issuer.value_or(issuer) != issuer;
    allocation.issuer = issuer;
  }
  const bool checksIssue =
      warp.cluster.launch.options.strict || (access.isAtomic() && allocation.hasSeveralIssuers);
  const unsigned column = region.firstColumn - found->first;
  for (unsigned band : LanesOf(region.bands)) {
    const uint32_t offset = (band * allocation.columns + column) * cellBytes;
    const uint32_t size = region.columns * cellBytes;
    if (checksIssue)
      allocation.races.eachEarlier(offset, size, access.writes(), [&](const Access& earlier) {
        checkIssue(warp, access, earlier, known);
      });
    for (const Conflict& conflict :
         allocation.races.record(offset, size, access, known, false, warp.agent))
      judge(warp, access, conflict, known);
  }
  return {&allocation.words[column], allocation.columns};
}

Access TmemStream::start(Warp& warp, Mask lanes, Access::Kind kind) {
  if (!agent_) {
    agent_ = warp.cluster.newAgent();
    warp.cluster.newAgent();
  }
  Access access = accessBy(warp, firstLane(lanes), kind);
  access.lanes = lanes;
  access.agent = *agent_;
  access.time = ++time_;
  Clock issued;
  issued.add(issuerOf(access), allLanes, time_, Order::Timing);
  warp.acquire(lanes, issued, Order::Timing);
  return access;
}

void fenceBeforeSync(Warp& warp, Mask lanes) {
  if (warp.cluster.launch.options.strict)
    warp.release(lanes, warp.cluster.states.get<Fenced>().clock);
}

void fenceAfterSync(Warp& warp, Mask lanes) {
  if (warp.cluster.launch.options.strict) warp.release(lanes, warp.states.get<Fenced>().clock);
}

unsigned firstOfGroup(const Warp& warp, unsigned lane, unsigned blocks) {
  if (warp.cluster.blocks.size() % blocks != 0)
    warp.fail(lane, "invalid-argument",
              text("this needs pairs of blocks, but the cluster has ", warp.cluster.blocks.size()));
  return warp.block.rank / blocks * blocks;
}

void addTensorMemoryInstructions(InstructionSet& set) {
  set.add({"tcgen05.alloc"}, decodeAllocate);
  set.add({"tcgen05.dealloc"}, decodeDeallocate);
  set.add({"tcgen05.relinquish_alloc_permit"}, decodeRelinquish);
}

}  // namespace cutec::sim
