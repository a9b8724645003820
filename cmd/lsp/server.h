#pragma once

#include <string>

namespace cutec::lsp {

// Speaks the Language Server Protocol on standard input and output. Returns whether the client
// shut it down before it left.
bool serve(const std::string& libraryDirectory, const std::string& version);

}  // namespace cutec::lsp
