// The PTX memory model's releases, acquires and fences, with their scopes.
#pragma once

#include "runtime/sim/machine/cluster.h"

namespace cutec::sim {

// How an access or a fence takes part in synchronisation.
struct Ordering {
  bool atomic = false;
  bool acquires = false;
  bool releases = false;
  Scope scope = Scope::Device;
  // Within a block it acquires and releases: GPUs order more than the manual promises, and kernels
  // rely on that.
  bool isVolatile = false;
};

// Adds to `clock` what a strong write by these lanes tells a reader that is as far off as `reach`.
// What it does not release has the order `unreleased`.
void releaseTo(Warp& warp, Mask lanes, Ordering ordering, Scope reach, Order unreleased,
               Clock& clock);
// The lanes' strong read has seen what a writer as far off as `reach` released. What it does not
// acquire, a later fence may.
void acquireFrom(Warp& warp, Mask lanes, Ordering ordering, Scope reach, const Clock& clock);
// Shared memory has no cache, so kernels acquire with a block's scope what a cluster released.
Ordering inSharedMemory(const Warp& warp, Ordering ordering);

// What it releases has at most the order `most`.
void fence(Warp& warp, Mask lanes, Ordering ordering, Order most);

// All that the lanes have done or seen comes before this fence, for whoever they tell of it.
void passFence(Warp& warp, Mask lanes, Fence kind);

// The two halves of a strong access to ordinary memory, before and after the access itself.
void acquireThrough(Warp& warp, Mask lanes, const Address& address, Ordering ordering);
void releaseThrough(Warp& warp, Mask lanes, const Address& address, Ordering ordering);

}  // namespace cutec::sim
