#include "runtime/python/framework.h"

#include <dlpack/dlpack.h>

#include <unordered_map>

namespace cutec::python {
namespace {

const DLPackExchangeAPI* exchangeIn(nb::handle capsule) {
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api")) return nullptr;
  const auto* exchange =
      static_cast<DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  return exchange->header.version.major == DLPACK_MAJOR_VERSION ? exchange : nullptr;
}

// Not a static's initialiser: that would hold a lock while Python lets other threads run.
nb::handle keep(nb::handle& kept, const char* function) {
  if (!kept) kept = frameworks(function)().release();
  return kept;
}

}  // namespace

nb::object frameworks(const char* function) {
  return nb::module_::import_("cutec._frameworks").attr(function);
}

Framework Framework::of(nb::handle type) {
  static auto& known = *new std::unordered_map<PyObject*, Framework>;
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
  const nb::object traits = frameworks("traits")(type);
  const nb::object name = traits[0];
  const Framework framework{
      name.is_none() ? Other : (name.equal(nb::str("torch")) ? PyTorch : CuPy),
      exchangeIn(traits[1])};
  // The type is kept alive, so that no other takes its address.
  return known[type.inc_ref().ptr()] = framework;
}

namespace torch {

bool isNegated(nb::handle tensor) {
  static const nb::handle name = interned("is_neg");
  return tensor.attr(name)().is(Py_True);
}

uint64_t storageEnd(nb::handle tensor) {
  static const nb::handle getStorage = interned("untyped_storage"), begin = interned("data_ptr"),
                          size = interned("nbytes");
  const nb::object storage = tensor.attr(getStorage)();
  return nb::cast<uint64_t>(storage.attr(begin)()) + nb::cast<uint64_t>(storage.attr(size)());
}

bool isRecorded(nb::handle tensor) {
  static const nb::handle name = interned("requires_grad");
  static nb::handle isGradEnabled;
  return nb::getattr(tensor, name).is(Py_True) && keep(isGradEnabled, "grad_mode")().is(Py_True);
}

bool isDual(nb::handle tensor) {
  static const nb::handle name = interned("_current_level");
  static nb::handle forwardMode;
  // Outside `dual_level` it is negative, and no tensor has a tangent.
  const nb::object level = nb::getattr(keep(forwardMode, "forward_mode"), name, nb::none());
  if (!level.is_none() && nb::cast<int>(level) < 0) return false;
  return !forwardMode.attr("unpack_dual")(tensor).attr("tangent").is_none();
}

void bumpVersions(nb::handle tensors) {
  static nb::handle bump;
  keep(bump, "version_bumper")(tensors);
}

}  // namespace torch

}  // namespace cutec::python
