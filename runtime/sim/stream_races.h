// Finds races between the launches and copies of different streams.
#pragma once

#include <span>

#include "runtime/sim/machine/launch.h"

namespace cutec::sim {

using StreamId = uintptr_t;

// For each stream, the time up to which its work is known to be over.
class StreamTimes {
 public:
  uint64_t of(StreamId stream) const {
    const auto found = times_.find(stream);
    return found == times_.end() ? 0 : found->second;
  }
  void add(StreamId stream, uint64_t time) { times_[stream] = std::max(times_[stream], time); }
  void join(const StreamTimes& other) {
    for (const auto& [stream, time] : other.times_) add(stream, time);
  }

 private:
  std::map<StreamId, uint64_t> times_;
};

// What a launch or a copy does to a range of global memory.
struct Use {
  // A silent write stores what is there already.
  enum Kind : uint8_t { Read, SilentWrite, Write, AtomicRead, AtomicWrite };

  Kind kind;
  uint64_t begin;
  uint64_t end;
  uint32_t pc = 0;
};

// In order of kind and address. The launch has ended, and has watched every allocation.
std::vector<Use> usesOf(const Launch& launch);

// It keeps each stream's last use of each kind of each byte, until the host has waited for it.
class StreamRaces {
 public:
  // The latest work of a stream.
  struct Work {
    StreamId stream;
    const StreamTimes& known;
    const GlobalMemory& memory;
    const Launch* launch = nullptr;  // Null for a copy or a fill.
  };

  // Gives one report for each pair of places.
  std::vector<Report> record(const Work& work, std::span<const Use> uses);
  void forget(StreamId stream) { streams_.erase(stream); }

 private:
  struct Past {
    uint64_t end;
    uint64_t time;
    const Kernel* kernel;
    uint32_t pc;
  };
  // By their starts. They do not overlap.
  using Ranges = std::map<uint64_t, Past>;
  using History = std::map<Use::Kind, Ranges>;

  static void overwrite(Ranges& ranges, uint64_t begin, const Past& past);
  // Calls `visit(use, kind, address, past)` for each unordered pair that shares that address.
  static void eachOverlap(std::span<const Use> uses, const History& history, uint64_t finished,
                          auto visit);
  static Report describe(const Work& work, const Use& use, Use::Kind kind, uint64_t address,
                         const Past& past, bool mayBeOrdered);

  std::map<StreamId, History> streams_;
};

}  // namespace cutec::sim
