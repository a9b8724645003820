#include "runtime/python/errors.h"

#include "runtime/operators/errors.h"

namespace cutec::python {

nb::object exceptionOf(const Status& status) {
  if (status) return nb::none();
  nb::handle type = PyExc_RuntimeError;
  if (status.code() == Status::InvalidArgument) type = PyExc_ValueError;
  if (status.code() == ops::MissingPackage) type = PyExc_ImportError;
  if (status.code() == ops::InvalidSyntax) type = PyExc_SyntaxError;
  const std::string& text = status.message();
  return type(nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace"));
}

void raise(nb::handle exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

}  // namespace cutec::python
