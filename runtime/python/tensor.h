// Borrows the tensors of other frameworks.
#pragma once

#include <utility>
#include <vector>

#include "runtime/operators/operands.h"
#include "runtime/operators/options.h"
#include "runtime/python/framework.h"

namespace cutec::python {

struct Tensor {
  ops::TensorWrapper view;
  int device = -1;        // The GPU that holds it, if one does.
  bool mustWait = false;  // Its framework has no stream that would order what it does next.
  nb::object source;      // Null if it has no data.
  nb::object owner;       // Of the memory, unless the source is.
  Framework framework;
  std::vector<DType> retypings;

  // From anything with `__dlpack__`, or a TensorWrapper. A refusal starts with the name.
  static Tensor borrow(nb::handle source, std::string_view name = "tensor");

  // The same, whatever the global option says.
  static Tensor borrow(nb::handle source, std::string_view name, bool useTvmFfi);

  // As `borrow`, for immediate use: a TensorWrapper must still describe its tensor.
  static Tensor borrowForCall(nb::handle source, std::string_view name);

  // Gives its bits another type.
  void retype(DType type);

  // Refuses if its source no longer has the memory, shape and type that it had when borrowed.
  void checkUnchanged(std::string_view name) const;

  // Whether `borrow` is all that a TensorWrapper would do with it.
  static bool isPlain(nb::handle source);
  // Whether it is one of PyTorch's tensors with no data.
  static bool isFake(nb::handle source);

  // The address of its lowest byte, and that just past its highest. It must have elements.
  std::pair<uint64_t, uint64_t> bounds() const;
  // The same for each run of elements that no gap parts. Runs may overlap, and are in no order.
  std::vector<std::pair<uint64_t, uint64_t>> runs() const;

  // Where its framework queues work for that GPU now.
  CUstream currentStream(int gpu) const;
};

// PyTorch's tensors own their memory and are never read-only, so they need no capsule.
bool lendsDirectly(const Framework& framework);

CUstream toStream(nb::handle stream);

// The first call reads the environment.
ops::GlobalOptions& globalOptions();
// Reads it now, and gives what the user should be told, if anything.
std::string readOptions(bool tvmFfiInstalled);

}  // namespace cutec::python
