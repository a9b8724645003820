// Lends host memory to the simulator for one call, by copying it in and out.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace cutec::sim {

// A first address, and the one just past the last.
using ByteRange = std::pair<uint64_t, uint64_t>;

class HostCopies {
 public:
  // A workspace starts as unwritten.
  enum Use : uint8_t { Read, Written, Workspace };

  HostCopies() = default;
  HostCopies(const HostCopies&) = delete;
  HostCopies& operator=(const HostCopies&) = delete;
  ~HostCopies() {
    for (const Copy& copy : copies_)
      if (copy.address) *copy.address -= copy.shift;
  }

  // `runs` are a tensor's bytes, of which there must be some. The call reads its address from
  // `address`, which is moved to the copy from `upload` until this object ends.
  void add(std::vector<ByteRange> runs, uint64_t& address, Use use);
  // Memory that kernels may reach by its address on the host, as from a table of pointers.
  void addReachable(ByteRange range);

  void upload();
  void download() const;

 private:
  struct Copy {
    std::vector<ByteRange> runs;  // In order, and apart.
    uint64_t* address = nullptr;
    Use use = Written;
    uint64_t shift = 0;  // From host memory to the simulator's.

    ByteRange bounds() const { return {runs.front().first, runs.back().second}; }
  };

  std::vector<Copy> copies_;
};

// Until the mark is taken off or the host changes the bytes, calls find written only what they
// write.
void markUnwrittenOnHost(std::vector<ByteRange> runs, bool isMarked);

}  // namespace cutec::sim
