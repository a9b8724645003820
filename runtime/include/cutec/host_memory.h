// Letting host code reach a caller's memory. Only a header with a host tensor includes this.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "host_ops.h"

namespace cutec::rt {

// The CPU has no access to the addresses of device memory, which the system can tell with no fault.
inline bool isHostMemory(uint64_t address) {
  char byte = 0;
  const iovec copy{&byte, 1}, source{bitcast<void*>(address), 1};
  return process_vm_readv(getpid(), &copy, 1, &source, 1, 0) == 1 || errno != EFAULT;
}

// `bytes` is -1 for a pointer, whose reach only its caller knows.
inline Status expose(Scratch& scratch, std::string_view name, uint64_t address, int64_t bytes) {
  if (address == 0 || bytes == 0) return {};
  if (!isHostMemory(address))
    return failArgument(name, "host code reads or writes it, but {} is not in host memory",
                        {Address{address}});
  scratch.lend(bytes < 0 ? 0 : address, static_cast<uint64_t>(bytes));
  return {};
}

}  // namespace cutec::rt
