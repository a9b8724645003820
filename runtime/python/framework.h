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

struct Memory {
  bool isNegated = false;
  // From its first element to the end of its storage, which may have been resized since.
  int64_t bytes = 0;
};

// If it `isPlain`, its methods are not overridden, and what they call is called directly.
Memory memoryOf(nb::handle tensor, int elementBytes, bool isPlain);
// Whether autograd would have to record a write to it.
bool isRecorded(nb::handle tensor);
// Whether forward-mode differentiation has given it a tangent.
bool isDual(nb::handle tensor);
// Tells autograd that any values of theirs that it saved are gone.
void bumpVersions(nb::handle tensors);

}  // namespace torch

}  // namespace cutec::python
