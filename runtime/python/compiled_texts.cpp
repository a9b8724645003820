// Keeps the texts that a program compiles, since the compiler needs the source of its functions.
// A hook written in Python would slow every audited call, `id` among them.
#include <unistd.h>

#include <cstring>

#include "runtime/python/bindings.h"

namespace cutec::python {
namespace {

constexpr Py_ssize_t maxTexts = 20'000;

// The event's arguments are the source and the file's name.
int keepText(const char* event, PyObject* arguments, void* texts) {
  if (std::strcmp(event, "compile") != 0) return 0;
  PyObject* text = PyTuple_GET_ITEM(arguments, 0);
  PyObject* path = PyTuple_GET_ITEM(arguments, 1);
  const char* name = PyUnicode_Check(path) ? PyUnicode_AsUTF8(path) : "";
  // An imported module's text is in its file.
  const bool isFile = name && name[0] == '/' && access(name, F_OK) == 0;
  auto* kept = static_cast<PyObject*>(texts);
  if (!isFile && (PyUnicode_CheckExact(text) || PyBytes_CheckExact(text))) {
    if (PyDict_DelItem(kept, text) != 0) PyErr_Clear();
    if (PyDict_GET_SIZE(kept) == maxTexts) PyDict_Clear(kept);
    PyDict_SetItem(kept, text, Py_None);
  }
  PyErr_Clear();
  return 0;
}

}  // namespace

void bindCompiledTexts(nb::module_& module) {
  module.def("keep_compiled_texts", [] {
    const nb::dict texts;
    // A hook cannot be removed, so its dict stays too.
    if (PySys_AddAuditHook(keepText, texts.inc_ref().ptr()) != 0) throw nb::python_error();
    return texts;
  });
}

}  // namespace cutec::python
