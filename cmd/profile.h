// `cutec run --profile`: what each line of a kernel costs, and what to change.
#pragma once

#include <llvm/Support/JSON.h>

#include "cmd/context.h"
#include "runtime/sim/profile.h"

namespace cutec::cmd {

class Profile {
 public:
  explicit Profile(const Sources& sources) : sources_(sources) {}

  // With 0 registers, they are not known.
  void add(const sim::KernelProfile& counted, const ir::Function& kernel, unsigned registers);

  void print(llvm::raw_ostream& out) const;
  llvm::json::Value toJson() const;

 private:
  struct Line {
    std::string path;
    uint32_t number;
    sim::Costs costs;
  };

  struct Kernel {
    sim::KernelProfile counted;
    unsigned registers;
    // By path and line: the fact that an access lacked to be wider.
    std::map<std::pair<std::string, uint32_t>, std::string> missingFacts;
  };

  // The worst comes first.
  static std::vector<Line> linesOf(const Kernel& kernel);
  static std::vector<std::string> adviceOn(const Kernel& kernel, const Line& line);
  llvm::StringRef textOf(const Line& line) const;

  const Sources& sources_;
  std::vector<Kernel> kernels_;
};

// What kept the accesses of a kernel at this line from being wider, as a sentence.
std::string explainWidth(const ir::Function& kernel, const Sources& sources, llvm::StringRef path,
                         uint32_t line);

}  // namespace cutec::cmd
