#pragma once

#include <cutec/status.h>
#include <nanobind/nanobind.h>

namespace cutec::python {

namespace nb = nanobind;

// Bytes that are not UTF-8 are replaced.
nb::object toText(const std::string& bytes);

// The exception for a failure, or None.
nb::object exceptionOf(const Status& status);

[[noreturn]] void raise(nb::handle exception);
[[noreturn]] inline void raise(const Status& status) { raise(exceptionOf(status)); }

inline void check(const Status& status) {
  if (!status) raise(status);
}

// Calls `work`, which gives a Status, while other Python threads run.
template <class Work>
Status unlocked(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

}  // namespace cutec::python
