#pragma once

#include <cstdint>

namespace cutec::ir {

// What an op does besides computing its results from its operands. With none it is pure, and may be
// merged with its like, moved or dropped.
struct Effects {
  enum Bit : uint16_t {
    // Global memory includes a thread's own stack, and shared memory that of the whole cluster.
    ReadsGlobal = 1 << 0,
    ReadsShared = 1 << 1,
    ReadsTensor = 1 << 2,
    WritesGlobal = 1 << 3,
    WritesShared = 1 << 4,
    WritesTensor = 1 << 5,
    // Its work goes on after it, until an instruction that awaits it.
    Starts = 1 << 6,
    // It marks the work started so far, as a group or for a barrier.
    Commits = 1 << 7,
    Awaits = 1 << 8,
    // No access to memory may cross it.
    Orders = 1 << 9,
    // What it does depends on which threads run it together.
    Converges = 1 << 10,
    // It reads or changes some state other than memory, such as a clock or the carry flag.
    Varies = 1 << 11,
    Changes = 1 << 12,
    SetsRegisters = 1 << 13,
    // It has no declaration, so the other bits are only bounds.
    Undeclared = 1 << 14,
    // What it commits or awaits is the thread's own copies from global to shared memory.
    GroupsCopies = 1 << 15,

    Reads = ReadsGlobal | ReadsShared | ReadsTensor,
    Writes = WritesGlobal | WritesShared | WritesTensor,
    Asynchronous = Starts | Commits | Awaits,
    // Those for which an op is kept although nothing uses its results.
    Lasting = Writes | Asynchronous | Orders | Changes | SetsRegisters,
    // The user's own code, with and without its flag for side effects.
    Observing = Undeclared | Reads | Converges | Varies,
    Opaque = Observing | (Lasting & ~SetsRegisters),
  };

  constexpr Effects(unsigned bits = 0) : bits(bits) {}
  constexpr bool any(unsigned wanted) const { return (bits & wanted) != 0; }
  constexpr bool isPure() const { return bits == 0; }
  bool operator==(const Effects&) const = default;

  uint16_t bits;
};

// By bit, as declarations and printed IR spell them.
inline constexpr const char* effectNames[] = {
    "reads gmem", "reads smem",     "reads tmem", "writes gmem",   "writes smem", "writes tmem",
    "starts",     "commits",        "awaits",     "orders",        "converges",   "varies",
    "changes",    "sets registers", "undeclared", "groups copies",
};

}  // namespace cutec::ir
