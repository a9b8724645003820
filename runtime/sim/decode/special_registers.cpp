#include "runtime/sim/decode/special_registers.h"

#include "runtime/sim/machine/cluster.h"

namespace cutec::sim {
namespace {

using Read = uint64_t (*)(const Warp&, unsigned);

const Launch& launchOf(const Warp& warp) { return warp.cluster.launch; }

Dim3 threadIndex(const Warp& warp, unsigned lane) { return warp.threadIndex(lane); }
Dim3 blockSize(const Warp& warp, unsigned) { return launchOf(warp).block; }
Dim3 blockIndex(const Warp& warp, unsigned) { return warp.block.index; }
Dim3 gridSize(const Warp& warp, unsigned) { return launchOf(warp).grid; }
Dim3 clusterIndex(const Warp& warp, unsigned) { return warp.cluster.index; }
Dim3 clusterCount(const Warp& warp, unsigned) { return launchOf(warp).clusterGrid(); }
Dim3 clusterSize(const Warp& warp, unsigned) { return launchOf(warp).cluster; }
Dim3 blockInCluster(const Warp& warp, unsigned) {
  return coordinates(warp.block.rank, launchOf(warp).cluster);
}

template <auto whole, auto axis>
uint64_t component(const Warp& warp, unsigned lane) {
  return whole(warp, lane).*axis;
}

struct Triple {
  std::string_view name;
  Read axes[3];
};

template <auto whole>
constexpr Triple triple(std::string_view name) {
  return {name,
          {component<whole, &Dim3::x>, component<whole, &Dim3::y>, component<whole, &Dim3::z>}};
}

constexpr Triple triples[] = {
    triple<threadIndex>("%tid"),
    triple<blockSize>("%ntid"),
    triple<blockIndex>("%ctaid"),
    triple<gridSize>("%nctaid"),
    triple<clusterIndex>("%clusterid"),
    triple<clusterCount>("%nclusterid"),
    triple<blockInCluster>("%cluster_ctaid"),
    triple<clusterSize>("%cluster_nctaid"),
};

uint64_t multiprocessor(const Warp& warp, unsigned) {
  const uint64_t block = warp.cluster.linearIndex * warp.cluster.blocks.size() + warp.block.rank;
  return block % launchOf(warp).multiprocessors;
}

// Hardware gives out shared memory in these units.
uint64_t totalShared(const Warp& warp, unsigned) {
  return alignUp(launchOf(warp).sharedBytes(), 128);
}

uint64_t time(const Warp& warp, unsigned) { return warp.steps(); }
uint64_t timeHigh(const Warp& warp, unsigned) { return warp.steps() >> 32; }

using U = uint64_t;
using W = const Warp&;

constexpr std::pair<std::string_view, SpecialRegister> scalars[] = {
    {"%laneid", {[](W, unsigned lane) -> U { return lane; }}},
    {"%lanemask_eq", {[](W, unsigned lane) -> U { return laneBit(lane); }}},
    {"%lanemask_lt", {[](W, unsigned lane) { return lowBits(lane); }}},
    {"%lanemask_le", {[](W, unsigned lane) { return lowBits(lane + 1); }}},
    {"%lanemask_ge", {[](W, unsigned lane) { return allLanes & ~lowBits(lane); }}},
    {"%lanemask_gt", {[](W, unsigned lane) { return allLanes & ~lowBits(lane + 1); }}},
    {"%warpid", {[](W warp, unsigned) -> U { return warp.index; }}},
    {"%nwarpid", {[](W, unsigned) -> U { return 64; }}},
    {"%smid", {multiprocessor}},
    {"%nsmid", {[](W warp, unsigned) -> U { return launchOf(warp).multiprocessors; }}},
    {"%gridid", {[](W warp, unsigned) { return launchOf(warp).serial; }}},
    {"%cluster_ctarank", {[](W warp, unsigned) -> U { return warp.block.rank; }}},
    {"%cluster_nctarank", {[](W warp, unsigned) -> U { return warp.cluster.blocks.size(); }}},
    {"%is_explicit_cluster",
     {[](W warp, unsigned) -> U { return launchOf(warp).explicitCluster; }}},
    {"%dynamic_smem_size",
     {[](W warp, unsigned) -> U { return launchOf(warp).dynamicSharedBytes; }}},
    {"%total_smem_size", {totalShared}},
    {"%aggr_smem_size",
     {[](W warp, unsigned) { return totalShared(warp, 0) + reservedSharedBytes; }}},
    {"%clock", {time, true}},
    {"%clock64", {time, true}},
    {"%clock_hi", {timeHigh, true}},
    {"%globaltimer", {time, true}},
    {"%globaltimer_lo", {time, true}},
    {"%globaltimer_hi", {timeHigh, true}},
};

}  // namespace

std::optional<SpecialRegister> findSpecialRegister(std::string_view name) {
  for (const auto& [known, special] : scalars)
    if (known == name) return special;
  const size_t axis = name.empty() ? name.npos : std::string_view("xyz").find(name.back());
  for (const Triple& known : triples)
    if (axis != name.npos && name.size() == known.name.size() + 2 &&
        name.substr(0, name.find('.')) == known.name)
      return SpecialRegister{known.axes[axis]};
  return std::nullopt;
}

}  // namespace cutec::sim
