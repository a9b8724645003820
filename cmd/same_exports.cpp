#include "cmd/same_exports.h"

namespace cutec::cmd {
namespace {

bool sameParameters(llvm::ArrayRef<ir::Parameter> a, llvm::ArrayRef<ir::Parameter> b) {
  return llvm::equal(a, b, [](const ir::Parameter& x, const ir::Parameter& y) {
    const auto key = [](const ir::Parameter& p) {
      // The types that a call may choose can differ.
      const std::optional element =
          p.traits.elements.empty() ? std::optional(p.element) : std::nullopt;
      return std::tuple(p.form, p.name, element, p.strideOrder, p.readOnly, p.defaults,
                        p.traits.optional, p.traits.enumerators);
    };
    return key(x) == key(y) && sameParameters(x.fields, y.fields);
  });
}

}  // namespace

Diagnostics checkSameExports(Target first, llvm::ArrayRef<const ir::Function*> firstExports,
                             Target other, llvm::ArrayRef<const ir::Function*> otherExports) {
  Diagnostics diagnostics;
  for (const ir::Function* a : firstExports) {
    for (const ir::Function* b : otherExports) {
      if (a->name != b->name ||
          (sameParameters(a->parameters, b->parameters) && sameParameters(a->results, b->results)))
        continue;
      diagnostics.push_back(
          {.code = "invalid-argument",
           .span = a->span,
           .message = fmt::format("the exports named `{}` for {} and {} differ in their parameters",
                                  a->name, first.name(), other.name()),
           .help = "give them different names, or compile for each target on its own"});
    }
  }
  return diagnostics;
}

}  // namespace cutec::cmd
