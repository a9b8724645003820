#include "runtime/python/framework.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <optional>
#include <span>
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
  // A call's tensors are mostly of one type.
  static const std::pair<PyObject* const, Framework>* latest = nullptr;
  if (latest && latest->first == type.ptr()) return latest->second;
  if (const auto found = known.find(type.ptr()); found != known.end())
    return (latest = &*found)->second;
  const nb::object traits = frameworks("traits")(type);
  const nb::object name = traits[0];
  const Framework framework{
      name.is_none() ? Other : (name.equal(nb::str("torch")) ? PyTorch : CuPy),
      exchangeIn(traits[1])};
  // The type is kept alive, so that no other takes its address.
  return known[type.inc_ref().ptr()] = framework;
}

namespace torch {

namespace {

// Functions of PyTorch's library, which cost a twentieth of their Python methods. Each takes the
// address of an at::Tensor, which is one pointer.
struct Library {
  bool (*isNegated)(void**) = nullptr;
  int32_t (*storageBytes)(void**, int64_t*) = nullptr;
  int32_t (*storageOffset)(void**, int64_t*) = nullptr;
};

// Null if one is missing.
const Library* library() {
  static Library found;
  static bool searched = false;
  if (!searched) {
    const nb::object addresses = frameworks("library_functions")();
    const auto bind = [&]<class Pointer>(Pointer& function, size_t index) {
      function = reinterpret_cast<Pointer>(nb::cast<uintptr_t>(addresses[index]));
    };
    if (!addresses.is_none()) {
      bind(found.isNegated, 0);
      bind(found.storageBytes, 1);
      bind(found.storageOffset, 2);
    }
    searched = true;
  }
  return found.isNegated ? &found : nullptr;
}

// Its `_cdata`, which costs more to ask for than all the rest of a call's checks. Every tensor
// holds that at one place, which the first shows.
void* implementationOf(nb::handle tensor) {
  static const nb::handle name = interned("_cdata");
  static std::optional<size_t> place;
  void* const* words = reinterpret_cast<void* const*>(tensor.ptr());
  if (place) return words[*place];
  void* asked = reinterpret_cast<void*>(nb::cast<uintptr_t>(nb::getattr(tensor, name)));
  const std::span object(words, Py_TYPE(tensor.ptr())->tp_basicsize / sizeof(void*));
  if (const auto found = std::ranges::find(object, asked); found != object.end())
    place = found - object.begin();
  return asked;
}

}  // namespace

Memory memoryOf(nb::handle tensor, int elementBytes, bool isPlain) {
  static const nb::handle isNegated = interned("is_neg"), getStorage = interned("untyped_storage"),
                          size = interned("nbytes"), getOffset = interned("storage_offset");
  int64_t bytes = 0;
  int64_t offset = 0;
  if (const Library* direct = isPlain ? library() : nullptr) {
    void* held = implementationOf(tensor);
    if (direct->storageBytes(&held, &bytes) == 0 && direct->storageOffset(&held, &offset) == 0)
      return {direct->isNegated(&held), bytes - offset * elementBytes};
  }
  bytes = nb::cast<int64_t>(tensor.attr(getStorage)().attr(size)());
  offset = nb::cast<int64_t>(tensor.attr(getOffset)());
  return {tensor.attr(isNegated)().is(Py_True), bytes - offset * elementBytes};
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
