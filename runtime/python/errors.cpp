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
  const nb::object exception = type(toText(status.message()));
  // Such a message names only the argument, but a precondition may be deep in the host's code.
  if (const Location where = status.location(); type.is(PyExc_ValueError) && where.line != 0)
    exception.attr("add_note")(
        toText(std::string("checked at ") + where.path + ":" + std::to_string(where.line)));
  return exception;
}

void raise(nb::handle exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

}  // namespace cutec::python
