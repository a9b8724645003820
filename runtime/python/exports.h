// What every way of calling an entry from Python shares.
#pragma once

#include "runtime/operators/operands.h"
#include "runtime/plan/module.h"
#include "runtime/python/errors.h"

namespace cutec::python {

template <class... Parts>
[[noreturn]] void wrongType(const Parts&... parts) {
  throw nb::type_error(ops::refuse(parts...).message().c_str());
}

// The leaf for a Python number, which must fit the parameter's type.
uint64_t scalarBits(const plan::Parameter& parameter, nb::handle value);

// Loads it, unless the same bytes have been loaded before.
std::shared_ptr<const plan::Module> keptModule(std::string_view bytes);

}  // namespace cutec::python
