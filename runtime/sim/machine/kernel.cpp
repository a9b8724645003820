#include "runtime/sim/machine/kernel.h"

#include "runtime/sim/text.h"

namespace cutec::sim {

std::vector<Note> Kernel::callNotes(uint32_t pc, std::string_view prefix) const {
  std::vector<Note> notes;
  for (const auto& [callee, site] : module->callsOf(code[pc].loc))
    notes.push_back({site, text(prefix, "in `", callee, "`, called here")});
  return notes;
}

std::vector<Note> Kernel::notesOn(uint32_t pc, std::string message) const {
  std::vector<Note> notes = callNotes(pc, "that is ");
  notes.insert(notes.begin(), {place(pc), std::move(message)});
  return notes;
}

}  // namespace cutec::sim
