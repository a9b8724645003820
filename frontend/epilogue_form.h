// The form of an operator's epilogue: one function, of single assignments, that returns names.
// What its calls mean is for `cutec.kernels.functions` to say.
#pragma once

#include <string>
#include <vector>

#include "frontend/ast.h"
#include "frontend/diagnostic.h"

namespace cutec {

struct EpilogueForm {
  std::string name;
  std::vector<std::string> outputs;
  Diagnostics diagnostics;  // The first error, if there is one.
};

EpilogueForm checkEpilogueForm(const ast::Module& module);

}  // namespace cutec
