#include "runtime/python/errors.h"

#include "runtime/operators/errors.h"

namespace cutec::python {

nb::object toText(const std::string& bytes) {
  return nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace");
}

nb::object exceptionOf(const Status& status) {
  if (status) return nb::none();
  nb::handle type = PyExc_RuntimeError;
  if (status.code() == Status::InvalidArgument) type = PyExc_ValueError;
  if (status.code() == ops::MissingPackage) type = PyExc_ImportError;
  if (status.code() == ops::InvalidSyntax) type = PyExc_SyntaxError;
  return type(toText(status.message()));
}

void raise(nb::handle exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

}  // namespace cutec::python
