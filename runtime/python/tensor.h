// Borrows the tensors of other frameworks.
#pragma once

#include <memory>

#include "runtime/operators/operands.h"
#include "runtime/operators/options.h"
#include "runtime/python/errors.h"

struct DLPackExchangeAPI;

namespace cutec::python {

struct Tensor {
  ops::TensorWrapper view;
  int device = -1;        // The GPU that holds it, if one does.
  bool mustWait = false;  // Its framework has no stream that would order what it does next.
  nb::object source;
  nb::object owner;  // Of the memory.
  const DLPackExchangeAPI* exchange = nullptr;

  // From anything with `__dlpack__`, or a TensorWrapper.
  static Tensor borrow(nb::handle source);

  // Whether `borrow` is all that a TensorWrapper would do with it.
  static bool isPlain(nb::handle source);
  // Whether it is one of PyTorch's tensors with no data.
  static bool isFake(nb::handle source);

  // Where its framework queues work for its device now.
  CUstream currentStream() const;
};

CUstream toStream(nb::handle stream);

// The first call reads the environment.
ops::GlobalOptions& globalOptions();

}  // namespace cutec::python
