#include "runtime/sim/streams.h"

#include <algorithm>

#include "runtime/sim/machine/global_races.h"

namespace cutec::sim {

Streams::Stream& Streams::find(CUstream handle) {
  thread_local const char ownStream = 0;
  const StreamId id = handle == CU_STREAM_LEGACY       ? defaultId
                      : handle == CU_STREAM_PER_THREAD ? reinterpret_cast<StreamId>(&ownStream)
                                                       : reinterpret_cast<StreamId>(handle);
  return streams_.try_emplace(id, Stream{.id = id}).first->second;
}

CUstream Streams::create(bool blocks) {
  constexpr StreamId firstCreated = 1 << 16;
  const auto handle = reinterpret_cast<CUstream>(firstCreated + ++now_);
  find(handle).blocks = blocks;
  return handle;
}

Streams::Stream& Streams::start(CUstream handle, bool isDependent) {
  Stream& stream = find(handle);
  if (!isDependent) stream.running.clear();
  stream.known.join(awaited_);
  for (auto& [id, other] : streams_) {
    if ((id == defaultId) == (stream.id == defaultId) || !stream.blocks || !other.blocks) continue;
    stream.known.join(other.known);
    other.running.clear();
  }
  stream.known.add(stream.id, ++now_);
  return stream;
}

bool Streams::mayOverlap(const Stream& stream) const {
  return stream.id != defaultId ||
         std::ranges::any_of(streams_, [](const auto& each) { return !each.second.blocks; });
}

void Streams::await(const StreamTimes& times) {
  awaited_.join(times);
  bool isIdle = true;
  for (auto& [id, stream] : streams_) {
    if (stream.known.of(id) > awaited_.of(id)) {
      isIdle = false;
      continue;
    }
    stream.running.clear();
    races.forget(id);
  }
  if (isIdle) awaitAll();
}

void Streams::awaitAll() {
  races = {};
  awaited_ = {};
  std::erase_if(streams_, [](auto& each) { return each.second.blocks || each.second.isDestroyed; });
  for (auto& [id, stream] : streams_) stream = {.blocks = false, .id = id};
}

void Streams::mayAwaitAll() {
  std::map<StreamId, Stream> before = streams_;
  awaitAll();
  for (auto& [id, stream] : before) {
    if (stream.running.empty()) continue;
    for (const auto& launch : stream.running) launch->mayBeOver = true;
    streams_.try_emplace(id, Stream{.id = id}).first->second.running = std::move(stream.running);
  }
}

}  // namespace cutec::sim
