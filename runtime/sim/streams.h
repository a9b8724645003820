// The order that streams, events and the host's waits put on launches and copies. Each still runs
// to its end before its call returns.
#pragma once

#include <cuda.h>

#include "runtime/sim/stream_races.h"

namespace cutec::sim {

class Streams {
 public:
  struct Stream {
    // What has finished before its latest work starts, and that work itself.
    StreamTimes known;
    // The launches that a dependent launch would overlap.
    std::vector<std::shared_ptr<GlobalRaces>> running;
    // Whether it takes turns with the default stream, as one that nothing has created does.
    bool blocks = true;
    bool isDestroyed = false;
    StreamId id = 0;
  };

  CUstream create(bool blocks);
  void destroy(CUstream handle) { find(handle).isDestroyed = true; }

  // Begins the next work on the stream.
  Stream& start(CUstream handle, bool isDependent = false);
  // Whether other work, earlier or later, could overlap the stream's.
  bool mayOverlap(const Stream& stream) const;

  // The host waits for that work, or for all.
  void await(const StreamTimes& times);
  void awaitAll();
  // The host may have waited in a way that the simulator does not see. Only a dependent launch
  // is still compared with earlier work.
  void mayAwaitAll();

  StreamRaces races;

 private:
  static constexpr StreamId defaultId = 0;

  Stream& find(CUstream handle);

  std::map<StreamId, Stream> streams_;
  StreamTimes awaited_;
  uint64_t now_ = 0;
};

}  // namespace cutec::sim
