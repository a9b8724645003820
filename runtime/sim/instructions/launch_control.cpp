// `clusterlaunchcontrol`. A response is four words: the index of the cancelled cluster's first
// block, and whether there is one.
#include <array>

#include "runtime/sim/instructions/instructions.h"
#include "runtime/sim/instructions/mbarrier.h"
#include "runtime/sim/machine/unstarted.h"

namespace cutec::sim {
namespace {

using Response = std::array<uint32_t, 4>;
constexpr Request responseRequest{sizeof(Response), sizeof(Response), true};

Response cancelOne(Cluster& cluster) {
  const std::optional<uint64_t> cancelled =
      cluster.states.get<Unstarted>().order->cancel(cluster.launch);
  if (!cancelled) return {};
  const Dim3 index = coordinates(*cancelled, cluster.launch.clusterGrid());
  const Dim3 size = cluster.launch.cluster;
  return {index.x * size.x, index.y * size.y, index.z * size.z, 1};
}

void decodeCancel(Decoder& d) {
  for (const char* modifier : {"async", "mbarrier::complete_tx::bytes", "b128"})
    d.requireOneOf({modifier});
  const bool multicasts = d.take("multicast::cluster::all");
  const Space space = d.space();
  d.kernel().communicates = true;
  d.run([=, to = d.address(0, space), signal = d.address(1, space)](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) {
      const Place target = locateShared(warp, lane, to, responseRequest);
      const Place flag = locateShared(warp, lane, signal, MBarrier::request);
      const Response response = cancelOne(warp.cluster);
      const uint32_t content = mixHash(mixHash(warp.agent, lane), warp.steps());
      for (unsigned rank :
           LanesOf(multicasts ? lowBits(warp.cluster.blocks.size()) : laneBit(warp.block.rank))) {
        const Place place = inBlock(warp, lane, rank, target, responseRequest);
        const Access access =
            MBarrier::find(warp, lane, inBlock(warp, lane, rank, flag, MBarrier::request))
                .startAsync(warp, lane, Access::AsyncWrite, sizeof response, [=] {
                  for (unsigned i = 0; i < response.size(); ++i) place.store(4 * i, 4, response[i]);
                });
        checkRace(warp, place, sizeof response, access, false, content);
      }
    }
  });
}

void decodeQuery(Decoder& d) {
  constexpr int wholeIndex = 4;
  const int word = d.requireOneOf({"get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z",
                                   "is_canceled", "get_first_ctaid"});
  d.ignore({"pred", "v4", "b32"});
  const Operands halves = d.sources(1, d.type());
  const Operands results = d.results();
  if (halves.size() != 2 || results.size() != (word == wholeIndex ? 4 : 1))
    d.unsupported("its registers do not match its type");
  for (unsigned i = 0; i < results.size(); ++i) {
    const unsigned at = word == wholeIndex ? i : word;
    d.move(results[i], d.slice(halves[at / 2], at % 2 * 32, 32));
  }
}

}  // namespace

void addLaunchControlInstructions(InstructionSet& set) {
  set.add({"clusterlaunchcontrol.try_cancel"}, decodeCancel);
  set.add({"clusterlaunchcontrol.query_cancel"}, decodeQuery);
}

}  // namespace cutec::sim
