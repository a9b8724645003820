#include "runtime/python/tensor.h"

#include <cutec/dlpack_check.h>
#include <dlpack/dlpack.h>

#include <algorithm>

namespace cutec::python {
namespace {

ops::GlobalOptions options;
bool hasOptions = false;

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

void describeDirectly(nb::handle source, Tensor& tensor) {
  DLTensor described;
  if (tensor.framework.exchange->dltensor_from_py_object_no_sync(source.ptr(), &described) != 0)
    throw nb::python_error();
  describe(described, tensor);
}

void checkPyTorchTensor(const Tensor& tensor, std::string_view name) {
  const torch::Memory memory =
      torch::memoryOf(tensor.source, byteWidth(tensor.view.dtype), lendsDirectly(tensor.framework));
  if (memory.isNegated)
    raise(ops::refuse(name, ": the tensor is a lazily negated view, whose memory does not hold ",
                      "its values; use `resolve_neg()`"));
  if (tensor.view.numel() > 0 &&
      static_cast<int64_t>(tensor.bounds().second - tensor.view.address) > memory.bytes)
    raise(ops::refuse(name, ": the tensor's storage has been freed or shrunk"));
}

}  // namespace

bool lendsDirectly(const Framework& framework) {
  return framework.kind == Framework::PyTorch && framework.exchange &&
         framework.exchange->dltensor_from_py_object_no_sync;
}

Tensor Tensor::borrow(nb::handle source, std::string_view name) {
  return borrow(source, name, globalOptions().useTvmFfi());
}

Tensor Tensor::borrow(nb::handle source, std::string_view name, bool useTvmFfi) {
  static const nb::handle ownType = nb::type<Tensor>();
  Tensor tensor{.source = nb::borrow(source)};
  if (PyObject_TypeCheck(source.ptr(), reinterpret_cast<PyTypeObject*>(ownType.ptr()))) {
    tensor = nb::cast<const Tensor&>(source);
    return tensor;
  }
  tensor.framework = Framework::of(source.type());
  if (lendsDirectly(tensor.framework)) {
    describeDirectly(source, tensor);
  } else if (tensor.framework.exchange) {
    tensor.owner = exportByExchange(*tensor.framework.exchange, source);
    describeOwner(tensor, useTvmFfi);
  } else {
    const nb::object exported = frameworks("export")(source);
    tensor.owner = exported[0];
    tensor.mustWait = nb::cast<bool>(exported[1]);
    describeOwner(tensor, useTvmFfi);
    tensor.view.readOnly |= nb::cast<bool>(exported[2]);
  }
  if (tensor.framework.kind == Framework::PyTorch) checkPyTorchTensor(tensor, name);
  return tensor;
}

Tensor Tensor::borrowForCall(nb::handle source, std::string_view name) {
  Tensor tensor = borrow(source, name);
  if (!tensor.source.is(source)) tensor.checkUnchanged(name);
  return tensor;
}

void Tensor::retype(DType type) {
  const bool packed = elementBits(type) < 8 && elementBits(view.dtype) == 8;
  if (!packed && elementBits(type) != elementBits(view.dtype))
    raise(ops::refuse("a tensor of ", view.dtype, " cannot be seen as ", type));
  const ops::TensorWrapper old = view;
  const auto rank = static_cast<size_t>(old.rank);
  check(ops::TensorWrapper::make(old.address, type, {old.shape.data(), rank},
                                 {old.strides.data(), rank}, view, packed));
  view.hasData = old.hasData;
  view.onDevice = old.onDevice;
  view.readOnly = old.readOnly;
  retypings.push_back(type);
}

void Tensor::checkUnchanged(std::string_view name) const {
  // A CuPy array keeps its memory for life.
  if (!source.is_valid() || framework.kind == Framework::CuPy) return;
  Tensor now{.source = source, .framework = framework};
  if (lendsDirectly(framework)) {
    describeDirectly(source, now);
    checkPyTorchTensor(now, name);
  } else {
    now = borrow(source, name);
  }
  for (const DType type : retypings) now.retype(type);
  if (now.view != view || now.device != device)
    raise(ops::refuse(name, ": the tensor's storage, shape or type has changed since it was ",
                      "wrapped; make new arguments from it"));
}

bool Tensor::isPlain(nb::handle source) {
  static const nb::handle dlpack = interned("__dlpack__");
  return nb::hasattr(source, dlpack) && !isFake(source);
}

bool Tensor::isFake(nb::handle source) {
  static const nb::handle isMeta = interned("is_meta"), fakeMode = interned("fake_mode");
  return nb::getattr(source, isMeta, Py_False).is(Py_True) || nb::hasattr(source, fakeMode);
}

std::pair<uint64_t, uint64_t> Tensor::bounds() const {
  int64_t lowest = 0;
  int64_t highest = 0;
  for (int mode = 0; mode < view.rank; ++mode)
    (view.strides[mode] < 0 ? lowest : highest) += (view.shape[mode] - 1) * view.strides[mode];
  const int bits = elementBits(view.dtype);
  return {view.address + (lowest * bits >> 3), view.address + ((highest + 1) * bits + 7) / 8};
}

std::vector<std::pair<uint64_t, uint64_t>> Tensor::runs() const {
  // By stride and extent, as if the tensor were flipped to start at its lowest element.
  std::vector<std::pair<int64_t, int64_t>> modes;
  int64_t lowest = 0;
  for (int mode = 0; mode < view.rank; ++mode) {
    modes.emplace_back(std::abs(view.strides[mode]), view.shape[mode]);
    lowest += (view.shape[mode] - 1) * std::min<int64_t>(view.strides[mode], 0);
  }
  std::ranges::sort(modes);
  std::vector<int64_t> starts{lowest};
  int64_t length = 1;
  for (const auto& [stride, extent] : modes) {
    if (stride <= length) {
      length += (extent - 1) * stride;
      continue;
    }
    const size_t count = starts.size();
    for (size_t i = count; i < count * extent; ++i) starts.push_back(starts[i - count] + stride);
  }
  const int bits = elementBits(view.dtype);
  std::vector<std::pair<uint64_t, uint64_t>> found;
  found.reserve(starts.size());
  for (const int64_t start : starts)
    found.emplace_back(view.address + (start * bits >> 3),
                       view.address + (((start + length) * bits + 7) >> 3));
  return found;
}

CUstream Tensor::currentStream(int gpu) const {
  const DLPackExchangeAPI* exchange = framework.exchange;
  if (!exchange) return toStream(frameworks("current_stream")(source, gpu));
  void* stream = nullptr;
  if (exchange->current_work_stream(kDLCUDA, gpu, &stream) != 0) throw nb::python_error();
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
  if (!hasOptions)
    readOptions(!nb::module_::import_("importlib.util").attr("find_spec")("tvm_ffi").is_none());
  return options;
}

std::string readOptions(bool tvmFfiInstalled) {
  check(options.initialize(tvmFfiInstalled));
  hasOptions = true;
  return options.warning();
}

}  // namespace cutec::python
