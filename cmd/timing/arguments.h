// The tensors of one trial, on the device.
#pragma once

#include <cutec/device.h>

#include "sema/families.h"

namespace cutec::cmd {

class Arguments {
 public:
  Arguments(const sema::Trial& trial, OpenDriver openDriver)
      : trial_(trial), device_(openDriver), leaves_(trial.leaves) {}
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  // The same contents in every process.
  Status allocate();
  const std::vector<uint64_t>& leaves() const { return leaves_; }

  // Gives the tensors that calls write their first contents again.
  Status reset() const;
  // What the results hold now is what later calls must give.
  Status keepAsReference();
  // `difference` says where the results first differ from the reference by more than `tolerance`,
  // relative to that element and the typical one; it is left empty if they agree.
  Status compare(std::optional<double> tolerance, std::string& difference);

 private:
  struct Tensor {
    const sema::Trial::Buffer* buffer;
    std::string initial;  // Only a result keeps it.
    std::string reference;
    double typical = 0;
  };

  Status download(const Tensor& tensor, std::string& bytes) const;

  const sema::Trial& trial_;
  Device device_;
  std::vector<uint64_t> leaves_;
  std::vector<Tensor> tensors_;
  std::string found_;
};

}  // namespace cutec::cmd
