// Collects the events that a kernel records with `iket`, and writes them in the JSON form that
// Perfetto reads. Only a header that was compiled for tracing includes this.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "device.h"
#include "format.h"

namespace cutec::rt {

// The buffer is an array of chunks, which threads claim as they need them. The first is not one of
// those, but starts with a TraceHeader. stdlib/cutlass/cute/experimental/_events.cute writes it.
struct TraceHeader {
  uint32_t claimed, capacity;
};

struct TraceEvent {
  enum Kind : uint8_t { None, Mark, Push, Pop, Start, End };
  enum Payload : uint8_t { Nothing, Signed, Unsigned, Real };

  uint32_t kind : 3, type : 2;
  // Its name's number; for an End, the place of its Start in the buffer, in events.
  uint32_t subject : 27;
  uint32_t timeLow;  // In nanoseconds.
  uint64_t payload;
};

struct TraceChunk {
  uint32_t blockX;
  uint16_t blockY, blockZ, warp, multiprocessor;
  uint32_t timeHigh;  // Of its first event.
  TraceEvent events[31];
};

// One file for the process, which is whole after each launch.
class Timeline {
 public:
  static Timeline& get() {
    static auto& timeline = *new Timeline;
    return timeline;
  }

  // `names` are the kernel's and then the events', one to a line, escaped for JSON.
  Status add(const std::vector<TraceChunk>& chunks, std::string_view names, bool isCutShort) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const char* path = std::getenv("CUTEC_IKET_FILE");
    if (!path) path = "iket.json";
    if (!file_ && !(file_ = std::fopen(path, "w")))
      return fail(Status::InvalidArgument, {}, "cannot write the timeline to {}", {path});
    names_.clear();
    for (size_t end = 0; !names.empty(); names.remove_prefix(std::min(end + 1, names.size())))
      names_.emplace_back(names.substr(0, end = std::min(names.find('\n'), names.size())));
    if (names_.empty()) names_.emplace_back();

    if (++launches_ == 1) {
      std::fputs("[\n", file_);
      origin_ = UINT64_MAX;
      for (size_t i = 1; i < chunks.size(); ++i) origin_ = std::min(origin_, startOf(chunks[i]));
    }
    blocks_.clear();
    for (size_t i = 1; i < chunks.size(); ++i) write(chunks, i);
    if (isCutShort)
      std::fprintf(stderr, "cutec: the timeline lacks some events of %s; raise CUTEC_IKET_MIB\n",
                   names_[0].c_str());
    const long end = std::ftell(file_);
    std::fputs("\n]\n", file_);
    if (std::fflush(file_) != 0 || std::fseek(file_, end, SEEK_SET) != 0)
      return fail(Status::InvalidArgument, {}, "cannot write the timeline to {}", {path});
    return {};
  }

 private:
  static constexpr size_t placesInChunk = sizeof(TraceChunk) / sizeof(TraceEvent);

  static uint64_t startOf(const TraceChunk& chunk) {
    return uint64_t{chunk.timeHigh} << 32 | chunk.events[0].timeLow;
  }

  // Leaves the object open.
  void begin(char phase, unsigned process, unsigned warp, const std::string& name) {
    std::fprintf(file_, R"(%s{"ph":"%c","pid":%u,"tid":%u,"name":"%s")",
                 std::exchange(isEmpty_, false) ? "" : ",\n", phase, process, warp + 1,
                 name.c_str());
  }

  // A block of a launch is shown as a process, and its warps as threads.
  unsigned processOf(const TraceChunk& chunk) {
    const uint64_t key = uint64_t{chunk.blockZ} << 48 | uint64_t{chunk.blockY} << 32 | chunk.blockX;
    Block& block = blocks_[key];
    if (block.warps.empty()) {
      begin('M', block.process = ++processes_, 0, "process_name");
      std::fprintf(file_, R"(,"args":{"name":"%s, launch %u, block (%u, %u, %u), SM %u"}})",
                   names_[0].c_str(), launches_, chunk.blockX, chunk.blockY, chunk.blockZ,
                   chunk.multiprocessor);
    }
    if (block.warps.insert(chunk.warp).second) {
      begin('M', block.process, chunk.warp, "thread_name");
      std::fprintf(file_, R"(,"args":{"name":"warp %u"}})", chunk.warp);
    }
    return block.process;
  }

  void write(const std::vector<TraceChunk>& chunks, size_t index) {
    const TraceChunk& chunk = chunks[index];
    const unsigned process = processOf(chunk);
    size_t place = index * placesInChunk;
    for (const TraceEvent& event : chunk.events) {
      if (event.kind == TraceEvent::None || event.kind > TraceEvent::End) return;
      size_t start = ++place, name = event.subject;
      if (event.kind == TraceEvent::End) {
        start = event.subject;
        if (start / placesInChunk >= chunks.size() || start % placesInChunk == 0) continue;
        name = chunks[start / placesInChunk].events[start % placesInChunk - 1].subject;
      }
      begin(" iBEbe"[event.kind], process, chunk.warp,
            name > 0 && name < names_.size() ? names_[name] : "");
      const uint64_t time = startOf(chunk) + (event.timeLow - chunk.events[0].timeLow);
      std::fprintf(file_, R"(,"ts":%s)", microseconds(time - std::min(time, origin_)).c_str());
      if (event.kind >= TraceEvent::Start)
        std::fprintf(file_, R"(,"cat":"warp %u","id2":{"local":%zu})", chunk.warp, start);
      writePayload(event);
      std::fputc('}', file_);
    }
  }

  // With a point, whatever the locale.
  static std::string microseconds(uint64_t nanoseconds) {
    return std::to_string(nanoseconds / 1000) + '.' +
           std::to_string(1000 + nanoseconds % 1000).substr(1);
  }

  void writePayload(const TraceEvent& event) {
    if (event.type == TraceEvent::Nothing) return;
    std::string text = event.type == TraceEvent::Signed
                           ? std::to_string(static_cast<int64_t>(event.payload))
                           : std::to_string(event.payload);
    if (event.type == TraceEvent::Real) {
      char digits[32];
      std::snprintf(digits, sizeof digits, "%.17g", bitcast<double>(event.payload));
      text = digits;
      std::replace(text.begin(), text.end(), ',', '.');
      // JSON has no infinity or NaN.
      if (text.find('n') != std::string::npos) text = '"' + text + '"';
    }
    std::fprintf(file_, R"(,"args":{"%s":%s})",
                 event.kind == TraceEvent::End ? "last payload" : "payload", text.c_str());
  }

  struct Block {
    unsigned process = 0;
    std::set<unsigned> warps;
  };

  std::mutex mutex_;
  std::FILE* file_ = nullptr;
  bool isEmpty_ = true;
  unsigned launches_ = 0, processes_ = 0;
  uint64_t origin_ = 0;
  // Of the launch that is being written.
  std::vector<std::string> names_;
  std::map<uint64_t, Block> blocks_;
};

inline Status beginTrace(uint64_t stream, uint64_t& buffer, OpenDriver openDriver = defaultDriver) {
  const char* setting = std::getenv("CUTEC_IKET_MIB");
  const long mebibytes = setting ? std::strtol(setting, nullptr, 10) : 64;
  if (mebibytes < 1 || mebibytes > 2048)
    return fail(Status::InvalidArgument, {}, "CUTEC_IKET_MIB must be from 1 to 2048, not {}",
                {setting});
  const size_t bytes = static_cast<size_t>(mebibytes) << 20;
  const TraceHeader header{1, static_cast<uint32_t>(bytes / sizeof(TraceChunk))};
  ContextScope scope;
  CUTEC_TRY(scope.enter(openDriver, bitcast<CUstream>(stream)));
  const Device device(openDriver);
  CUTEC_TRY(device.allocate(bytes, buffer));
  CUTEC_TRY(device.upload(buffer, &header, sizeof header));
  return device.synchronize();
}

// Waits for the kernel.
inline Status endTrace(uint64_t stream, uint64_t buffer, std::string_view names,
                       OpenDriver openDriver = defaultDriver) {
  ContextScope scope;
  CUTEC_TRY(scope.enter(openDriver, bitcast<CUstream>(stream)));
  const Device device(openDriver);
  CUTEC_TRY(device.synchronize());
  TraceHeader header{};
  CUTEC_TRY(device.download(&header, buffer, sizeof header));
  std::vector<TraceChunk> chunks(std::min(header.claimed, header.capacity));
  CUTEC_TRY(device.download(chunks.data(), buffer, chunks.size() * sizeof(TraceChunk)));
  CUTEC_TRY(device.free(buffer));
  if (chunks.size() <= 1) return {};
  return Timeline::get().add(chunks, names, header.claimed > header.capacity);
}

}  // namespace cutec::rt
