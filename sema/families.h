// Lets a command build the variants of families on many threads, and time exports.
#pragma once

#include <functional>

#include "frontend/diagnostic.h"
#include "sema/ir/ir.h"

namespace cutec::sema {

// One call of an export that `cutec bench` or `cutec tune` will time.
struct Trial {
  struct Buffer {
    std::string name;
    size_t leaf = 0;  // That of its address.
    DType type = DType::Bool;
    uint64_t count = 0;
    bool isResult = false;
    // Its first elements, which repeat. With none, it is filled at random.
    std::vector<uint64_t> contents;
  };
  struct Configuration {
    std::string label;
    uint32_t variant = 0;
  };

  const ir::Function* entry = nullptr;
  std::string name;   // The export's, as one word.
  std::string shape;  // "dtype=Float16 n=4096"
  std::vector<uint64_t> leaves;
  std::vector<Buffer> buffers;
  std::vector<Configuration> configurations;  // For tuning. The default comes first.
};

// A file is analysed once to find its families, and then once on each thread that builds variants.
// They are numbered in the order in which the file declares them.
class Families {
 public:
  // What to time.
  struct Request {
    bool tunes = false;
    std::string exportName;  // Or empty, for all.
    std::vector<std::string> shapes;
  };

  std::optional<Request> request;
  // If set, the analysis builds nothing but the variants that this claims.
  std::function<bool(uint32_t variant)> claim;
  // Gets each of those, finished and linked; or null, and errors.
  std::function<void(const ir::Function* entry, Diagnostics diagnostics)> accept;

  std::vector<std::string> labels;  // One for each variant so far.
  std::vector<Trial> trials;
};

}  // namespace cutec::sema
