// Where NVIDIA's ptxas, libdevice and <cuda.h> are. cutec does not ship them.
#pragma once

#include <optional>
#include <string>

namespace cutec::cmd {

// A folder with bin/ptxas and nvvm/libdevice, for the cutec that is installed in `root`. If there
// is none it gives the usual place, since many commands turn out to need neither.
std::string findCudaToolkit(const std::string& root);

// The folder of a toolkit's <cuda.h>, or else of the system's.
std::optional<std::string> findCudaHeaders(const std::string& toolkit);

}  // namespace cutec::cmd
