// Refuses an address that lacks the alignment that an instruction needs.
#include "sema/ir/alignment.h"

#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

Label whereLost(const Session& session, const ir::Value* address, uint64_t needed) {
  const ir::Value* first = ir::firstShortAddress(address, needed);
  if (first->op) return {first->op->span, ir::describeLoss(address, needed)};
  const Label origin = session.regions.origins.lookup(first);
  return {origin.span,
          fmt::format("{}, and its stated alignment is less than {} bytes", origin.text, needed)};
}

Value rejectAlignment(Evaluator& ev, const Args& args) {
  Diagnostic diagnostic{.code = "invalid-argument",
                        .message = toText(ev, args[2]).str(),
                        .help = toText(ev, args[3]).str()};
  Label note = whereLost(ev.session, addressArgument(ev, args[0]), toIndex(ev, args[1]));
  if (note.span) diagnostic.notes.push_back(std::move(note));
  throw Abandoned{report(ev, std::move(diagnostic))};
}

constexpr NativeSpec specs[] = {{"misaligned", "address, needed, message, help", rejectAlignment}};

}  // namespace

llvm::ArrayRef<NativeSpec> alignmentPrimitives() { return specs; }

}  // namespace cutec::sema
