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

// Makes `T::call` its type's own slot, which spares a method's lookup and a copy of the arguments.
template <class T>
nb::type_slots callSlot() {
  const ternaryfunc call = [](PyObject* self, PyObject* positional,
                              PyObject* keywords) -> PyObject* {
    try {
      if (!nb::inst_ready(self)) throw nb::type_error("the function has not been loaded");
      const auto given = nb::borrow<nb::tuple>(positional);
      return nb::inst_ptr<T>(self)->call(given, keywords).release().ptr();
    } catch (nb::python_error& error) {
      error.restore();
    } catch (const nb::builtin_exception& error) {
      PyErr_SetString(PyExc_TypeError, error.what());
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return nullptr;
  };
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call)}, {}};
  return nb::type_slots(slots);
}

// The leaf for a Python number, which must fit the parameter's type.
uint64_t scalarBits(const plan::Parameter& parameter, nb::handle value);

// Loads it, unless the same bytes have been loaded before.
std::shared_ptr<const plan::Module> keptModule(std::string_view bytes);

}  // namespace cutec::python
