// What the primitives for entries and for families share.
#pragma once

#include "sema/eval/session.h"

namespace cutec::sema {

// The entry whose parameters are being declared.
Entry& openEntry(Evaluator& ev);
Entry& entryArgument(Evaluator& ev, Value handle);

// Those that the next parameter will join.
std::vector<ir::Parameter>& openParameters(Entry& entry);
// Gives the parameter one more leaf, which is an argument of the entry's body.
Value addLeaf(Evaluator& ev, Entry& entry, ir::Parameter& parameter, ir::Type type);

// Whether the entry can be turned into code. If not, an error says why.
bool finish(Evaluator& ev, Entry& entry);

// The bits of a value for each of the entry's leaves.
std::vector<uint64_t> leafBits(Evaluator& ev, const Entry& entry, Value leaves);

}  // namespace cutec::sema
