// cutec.toml: the targets, -I and -D of every file under its folder.
#pragma once

#include "cmd/command_line.h"
#include "sema/analysis.h"

namespace cutec::cmd {

// Fills in what `call` leaves open from the cutec.toml nearest above `source`, if there is one.
Diagnostics applyProjectFile(sema::Workspace& workspace, const std::string& source,
                             Invocation& call);

}  // namespace cutec::cmd
