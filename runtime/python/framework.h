// What a tensor's type says about the framework that it comes from.
#pragma once

#include "runtime/python/errors.h"

struct DLPackExchangeAPI;

namespace cutec::python {

struct Framework {
  enum Kind : uint8_t { Other, PyTorch, CuPy };

  Kind kind = Other;
  // DLPack's table of C functions, which spares a call into Python.
  const DLPackExchangeAPI* exchange = nullptr;

  // Raises for a type whose memory may not hold its values.
  static Framework of(nb::handle type);

  bool operator==(const Framework&) const = default;
};

// A function of `cutec._frameworks`.
nb::object frameworks(const char* function);

// Never released, so that it may be kept in a static.
inline nb::handle interned(const char* text) { return PyUnicode_InternFromString(text); }

// What PyTorch knows of its tensors, and DLPack does not carry.
namespace torch {

bool isNegated(nb::handle tensor);
// The address just past its storage, which may have been resized since the tensor was made.
uint64_t storageEnd(nb::handle tensor);
// Whether autograd would have to record a write to it.
bool isRecorded(nb::handle tensor);
// Whether forward-mode differentiation has given it a tangent.
bool isDual(nb::handle tensor);
// Tells autograd that any values of theirs that it saved are gone.
void bumpVersions(nb::handle tensors);

}  // namespace torch

}  // namespace cutec::python
