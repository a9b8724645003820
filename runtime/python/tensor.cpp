#include "runtime/python/tensor.h"

#include <cutec/dlpack_check.h>
#include <dlpack/dlpack.h>

namespace cutec::python {
namespace {

nb::object frameworks(const char* function) {
  return nb::module_::import_("cutec._frameworks").attr(function);
}

// Never released, so that it may be kept in a static.
nb::handle interned(const char* text) { return PyUnicode_InternFromString(text); }

// DLPack's table of C functions for a type of tensor, which spares a call into Python.
const DLPackExchangeAPI* exchangeOf(nb::handle type) {
  static const nb::handle name = interned("__dlpack_c_exchange_api__");
  const nb::object capsule = nb::getattr(type, name, nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api")) return nullptr;
  const auto* exchange =
      static_cast<DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  return exchange->header.version.major == DLPACK_MAJOR_VERSION ? exchange : nullptr;
}

void describe(const DLTensor& source, Tensor& tensor) {
  check(ops::TensorWrapper::fromDLPack(source, tensor.view));
  const DLDeviceType place = source.device.device_type;
  if (place == kDLCUDA || place == kDLCUDAManaged) tensor.device = source.device.device_id;
}

// A DLPack capsule frees its tensor, unless a consumer has renamed it.
constexpr const char* versionedName = "dltensor_versioned";

DLManagedTensorVersioned* versionedIn(PyObject* capsule) {
  if (!PyCapsule_IsValid(capsule, versionedName)) return nullptr;
  return static_cast<DLManagedTensorVersioned*>(PyCapsule_GetPointer(capsule, versionedName));
}

nb::object exportByExchange(const DLPackExchangeAPI& exchange, nb::handle source) {
  DLManagedTensorVersioned* managed = nullptr;
  if (exchange.managed_tensor_from_py_object_no_sync(source.ptr(), &managed) != 0)
    throw nb::python_error();
  PyObject* capsule = PyCapsule_New(managed, versionedName, [](PyObject* self) {
    if (auto* unused = versionedIn(self); unused && unused->deleter) unused->deleter(unused);
  });
  if (!capsule) throw nb::python_error();
  return nb::steal(capsule);
}

void checkHeader(const DLManagedTensorVersioned& source) {
  if (source.version.major != DLPACK_MAJOR_VERSION)
    raise(rt::ViewFault{rt::ViewFault::Version, static_cast<int32_t>(source.version.major)}.report(
        "tensor"));
  if (source.flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED)
    raise(rt::ViewFault{rt::ViewFault::Padded}.report("tensor"));
  if (source.flags & DLPACK_FLAG_BITMASK_IS_COPIED)
    raise(ops::refuse("the tensor's __dlpack__ gave a copy, which would not share its changes"));
}

// Replaces a capsule with a tvm_ffi.Tensor.
const DLTensor& convertByTvmFfi(nb::object& owner) {
  // In TVM FFI's stable ABI, the DLTensor follows the object's header.
  constexpr uintptr_t headerBytes = 24;
  static const nb::handle package = nb::module_::import_("tvm_ffi").release();
  static const nb::handle convert = interned("from_dlpack"), handle = interned("__chandle__");
  owner = package.attr(convert)(owner);
  return *reinterpret_cast<const DLTensor*>(nb::cast<uintptr_t>(owner.attr(handle)()) +
                                            headerBytes);
}

// The owner starts as a DLPack capsule. Its flags are read first, since TVM FFI drops them.
void describeOwner(Tensor& tensor, bool useTvmFfi) {
  const DLManagedTensorVersioned* versioned = versionedIn(tensor.owner.ptr());
  if (versioned) checkHeader(*versioned);
  const bool readOnly = versioned && (versioned->flags & DLPACK_FLAG_BITMASK_READ_ONLY);
  if (useTvmFfi) {
    describe(convertByTvmFfi(tensor.owner), tensor);
  } else if (versioned) {
    describe(versioned->dl_tensor, tensor);
  } else {
    const auto* managed =
        static_cast<DLManagedTensor*>(PyCapsule_GetPointer(tensor.owner.ptr(), "dltensor"));
    if (!managed) throw nb::python_error();
    describe(managed->dl_tensor, tensor);
  }
  tensor.view.readOnly = readOnly;
}

}  // namespace

Tensor Tensor::borrow(nb::handle source) {
  const bool useTvmFfi = globalOptions().useTvmFfi();
  Tensor tensor{.source = nb::borrow(source), .exchange = exchangeOf(source.type())};
  if (tensor.exchange) {
    tensor.owner = exportByExchange(*tensor.exchange, source);
  } else {
    if (nb::isinstance<Tensor>(source)) return nb::cast<const Tensor&>(source);
    const nb::object exported = frameworks("export")(source);
    tensor.owner = exported[0];
    tensor.mustWait = nb::cast<bool>(exported[1]);
  }
  describeOwner(tensor, useTvmFfi);
  return tensor;
}

bool Tensor::isPlain(nb::handle source) {
  static const nb::handle dlpack = interned("__dlpack__");
  return nb::hasattr(source, dlpack) && !isFake(source);
}

bool Tensor::isFake(nb::handle source) {
  static const nb::handle isMeta = interned("is_meta"), fakeMode = interned("fake_mode");
  return nb::getattr(source, isMeta, Py_False).is(Py_True) || nb::hasattr(source, fakeMode);
}

CUstream Tensor::currentStream() const {
  if (!exchange) return toStream(frameworks("current_stream")(source, device));
  void* stream = nullptr;
  if (exchange->current_work_stream(kDLCUDA, device, &stream) != 0) throw nb::python_error();
  return static_cast<CUstream>(stream);
}

CUstream toStream(nb::handle stream) {
  const nb::object handle =
      PyLong_CheckExact(stream.ptr()) ? nb::borrow(stream) : frameworks("stream_handle")(stream);
  const unsigned long long address = PyLong_AsUnsignedLongLong(handle.ptr());
  if (PyErr_Occurred()) throw nb::python_error();
  return reinterpret_cast<CUstream>(address);
}

ops::GlobalOptions& globalOptions() {
  static ops::GlobalOptions* options = nullptr;
  if (!options) {
    const bool installed =
        !nb::module_::import_("importlib.util").attr("find_spec")("tvm_ffi").is_none();
    ops::GlobalOptions* found = nullptr;
    check(ops::GlobalOptions::instance(installed, found));
    options = found;
    const std::string& warning = options->warning();
    if (!warning.empty() && PyErr_WarnEx(PyExc_UserWarning, warning.c_str(), 2) != 0)
      throw nb::python_error();
  }
  return *options;
}

}  // namespace cutec::python
