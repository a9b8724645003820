#pragma once

#include <string>

namespace cutec::cmd {

// What `sema::SourceProvider::hasExtension` asks, of the real files.
bool holdsExtension(const std::string& folder);

}  // namespace cutec::cmd
