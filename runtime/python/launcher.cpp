// Calls an entry in CuTe DSL's way, for `python -m cutec`. As there, PyTorch is told of no write.
#include <cutec/dlpack_check.h>
#include <cutec/occupancy.h>
#include <dlpack/dlpack.h>
#include <nanobind/stl/string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <unordered_map>

#include "runtime/calling/leaves.h"
#include "runtime/operators/cache.h"
#include "runtime/python/bindings.h"
#include "runtime/python/exports.h"
#include "runtime/python/placement.h"

namespace cutec::python {
namespace {

using plan::Parameter;

// How one of the call's arguments, or a part of one, gives its share of the entry's parameters.
struct Shape {
  // In the order of `Way` in cutec/_stand_in/convention.py.
  enum Way : uint8_t { Passed, Fixed, Ignored, Items, Split, CurrentStream } way = Passed;
  std::string name;
  // What was compiled in, or the function that splits it.
  nb::object detail;
  std::vector<Shape> parts;

  explicit Shape(const nb::tuple& description)
      : way(static_cast<Way>(nb::cast<int>(description[0]))),
        name(nb::cast<std::string>(description[1])),
        detail(description[2]) {
    for (const nb::handle part : description[3]) parts.emplace_back(nb::borrow<nb::tuple>(part));
  }
};

nb::object helper(const char* function) {
  return nb::module_::import_("cutec._stand_in.arguments").attr(function);
}

// Frameworks lacked the 8-bit floats for long, so libraries pass their bytes.
bool holdsBytesOf(DType given, DType wanted) {
  return (given == DType::U8 || given == DType::I8) && elementBits(wanted) == 8 &&
         isFloat(widened(wanted));
}

class Call {
 public:
  // The tensors may not move, as the placement points to them.
  Call(std::span<const Parameter> parameters, size_t leafCount)
      : parameters_(parameters), leaves_(leafCount) {
    tensors_.reserve(parameters.size());
  }

  void add(const Shape& shape, nb::handle value) {
    switch (shape.way) {
      case Shape::Passed: return addPassed(shape, value);
      case Shape::Fixed:
        // TVM FFI's callers pass None for what was compiled in.
        if (value.is_none() || value.is(shape.detail)) return;
        if (!shape.detail.is_none() && value.equal(shape.detail)) return;
        wrongType(shape.name, ": it was fixed as ", nb::repr(shape.detail).c_str(),
                  " when the function was compiled");
      case Shape::Ignored: return;
      case Shape::Items: return addItems(shape, value);
      case Shape::Split: return addItems(shape, shape.detail(value));
      case Shape::CurrentStream: return addPassed(shape, nb::none());
    }
  }

  void run(const plan::Module& module, size_t entry) {
    // An entry that declares no stream is given one.
    if (next_ < parameters_.size()) addStream(parameters_[next_], nb::none());
    const std::span<uint64_t> leaves = leaves_.values();
    for (const auto& [leaf, given] : streams_)
      leaves[leaf] = reinterpret_cast<uint64_t>(placement_.chooseStream(given));
    // It keeps that memory alive.
    const nb::object reached = numbers_.is_valid() ? addReachable() : nb::object();
    placement_.run([&] { return module.call(entry, leaves, Placement::openDriver); });
  }

 private:
  // Programs also pass addresses as 64-bit integers, and the simulator needs what they point to.
  void noteNumbers(const Parameter& parameter, const void* data, size_t bytes) {
    if (!placement_.copiesTensors() || !isInteger(parameter.element) ||
        elementBits(parameter.element) != 64)
      return;
    if (!numbers_.is_valid()) numbers_ = nb::list();
    nb::borrow<nb::list>(numbers_).append(nb::bytes(data, bytes));
  }

  nb::object addReachable() {
    const nb::object storages = helper("storages_reached")(numbers_);
    for (const nb::handle storage : storages)
      placement_.addReachable(Tensor::borrow(storage, "memory", /*useTvmFfi=*/false).bounds());
    return storages;
  }

  void place(const Tensor& tensor, uint64_t& address, const Parameter& parameter,
             const Shape& shape) {
    placement_.add(tensor, address, parameter, shape.name);
    if (!placement_.copiesTensors() || tensor.view.numel() == 0) return;
    const auto [first, end] = tensor.bounds();
    noteNumbers(parameter, reinterpret_cast<const void*>(first), end - first);
  }

  void addItems(const Shape& shape, nb::handle value) {
    PyObject* items = value.ptr();
    if ((!PyTuple_Check(items) && !PyList_Check(items)) ||
        static_cast<size_t>(PySequence_Fast_GET_SIZE(items)) != shape.parts.size())
      wrongType(shape.name, ": expected ", shape.parts.size(), " items in a tuple or a list");
    for (size_t i = 0; i < shape.parts.size(); ++i)
      add(shape.parts[i], PySequence_Fast_GET_ITEM(items, i));
  }

  void addPassed(const Shape& shape, nb::handle value) {
    if (next_ == parameters_.size()) wrongType(shape.name, ": the function does not take it");
    const Parameter& parameter = parameters_[next_++];
    if (parameter.form == Parameter::Scalar) {
      const uint64_t bits = scalarBits(parameter, value);
      noteNumbers(parameter, &bits, sizeof bits);
      return leaves_.addScalar(parameter, bits);
    }
    if (parameter.form == Parameter::Stream) return addStream(parameter, value);
    if (parameter.form == Parameter::Pointer) return addPointer(shape, parameter, value);
    if (addUsualTensor(shape, parameter, value)) return;
    Tensor& tensor = borrow(shape, value);
    if (holdsBytesOf(tensor.view.dtype, parameter.element)) tensor.view.dtype = parameter.element;
    const size_t address = leaves_.values().size();
    check(leaves_.addTensor(parameter, tensor.view));
    place(tensor, leaves_.values()[address], parameter, shape);
  }

  // A short cut for one of PyTorch's on the call's GPU, of just the type and rank that are wanted.
  // The entry checks its extents and strides.
  bool addUsualTensor(const Shape& shape, const Parameter& parameter, nb::handle value) {
    const Framework framework = Framework::of(value.type());
    if (!lendsDirectly(framework) || parameter.onHost) return false;
    DLTensor found;
    if (framework.exchange->dltensor_from_py_object_no_sync(value.ptr(), &found) != 0)
      throw nb::python_error();
    const size_t rank = parameter.rank;
    if (found.device.device_type != kDLCUDA || !found.data || !found.strides ||
        std::cmp_not_equal(found.ndim, rank) ||
        bitcast<rt::ElementCode>(found.dtype) != rt::ElementCode::of(parameter.element))
      return false;
    int64_t last = 0;  // PyTorch has no negative strides.
    for (size_t mode = 0; mode < rank; ++mode)
      last += (found.shape[mode] - 1) * found.strides[mode];
    const int elementBytes = found.dtype.bits / 8;
    const torch::Memory memory = torch::memoryOf(value, elementBytes, /*isPlain=*/true);
    if (memory.isNegated || (last + 1) * elementBytes > memory.bytes) return false;

    const uint64_t address = reinterpret_cast<uint64_t>(found.data) + found.byte_offset;
    if (usual_.device < 0) {
      usual_.device = found.device.device_id;
      usual_.framework.exchange = framework.exchange;
      placement_.add(usual_, usual_.view.address, parameter, shape.name);
    }
    if (found.device.device_id != usual_.device) return false;
    leaves_.addTensor(address, {found.shape, rank}, {found.strides, rank});
    return true;
  }

  void addStream(const Parameter& parameter, nb::handle value) {
    const PyNumberMethods* number = Py_TYPE(value.ptr())->tp_as_number;
    const bool isHandle = number && number->nb_int && !PyFloat_Check(value.ptr());
    streams_.emplace_back(leaves_.values().size(), isHandle ? nb::int_(value) : nb::borrow(value));
    leaves_.addAbsent(parameter);
  }

  void addPointer(const Shape& shape, const Parameter& parameter, nb::handle value) {
    static const nb::handle address = interned("address");
    nb::object given = nb::getattr(value, address, value);
    const bool isCopied = placement_.copiesTensors() && !parameter.onHost;
    if (isCopied || !PyLong_Check(given.ptr()))
      given = helper("pointed_at")(given, shape.name, isCopied);
    if (PyLong_Check(given.ptr())) return leaves_.addScalar(parameter, nb::cast<uint64_t>(given));
    // The memory, and how far into it the pointer is.
    const Tensor& tensor = borrow(shape, given[0]);
    leaves_.addScalar(parameter, tensor.view.address + nb::cast<uint64_t>(given[1]));
    place(tensor, leaves_.values().back(), parameter, shape);
  }

  Tensor& borrow(const Shape& shape, nb::handle value) {
    static const nb::handle held = interned("_memory"), whole = interned("_whole");
    const nb::object memory = lendsDirectly(Framework::of(value.type()))
                                  ? nb::none()
                                  : nb::getattr(value, held, nb::none());
    Tensor& tensor = tensors_.emplace_back(Tensor::borrow(
        memory.is_none() ? value : nb::handle(memory), shape.name, /*useTvmFfi=*/false));
    // Its storage may have been resized since it was wrapped.
    if (!memory.is_none() && tensor.framework.kind == Framework::PyTorch)
      nb::cast<const Tensor&>(value.attr(whole)).checkUnchanged(shape.name);
    tensor.framework.kind = Framework::Other;
    return tensor;
  }

  std::span<const Parameter> parameters_;
  size_t next_ = 0;
  calling::Leaves leaves_;
  std::pmr::vector<Tensor> tensors_{leaves_.memory()};
  // Each one's leaf, and its argument.
  std::pmr::vector<std::pair<size_t, nb::object>> streams_{leaves_.memory()};
  nb::object numbers_;  // A list of their bytes, if there are any.
  Tensor usual_;        // Stands for all the usual tensors in the placement.
  Placement placement_;
};

class Launcher {
 public:
  Launcher(const nb::bytes& bytes, const nb::tuple& shapes, nb::object result)
      : module_(keptModule({bytes.c_str(), bytes.size()})),
        result_(std::move(result)),
        parameters_(calling::flatten(module_->parameters(0))),
        leafCount_(plan::leafCount(parameters_)) {
    for (const nb::handle shape : shapes) {
      shapes_.emplace_back(nb::borrow<nb::tuple>(shape));
      argumentCount_ += shapes_.back().way != Shape::CurrentStream;
    }
  }

  // Python's subclass puts in order any call that is not just the arguments by position.
  nb::object call(const nb::tuple& positional, nb::handle keywords) const {
    if (!keywords && positional.size() == argumentCount_) return run(positional);
    const nb::dict named = keywords ? nb::borrow<nb::dict>(keywords) : nb::dict();
    return run(nb::tuple(nb::find(this).attr("_arrange")(positional, named)));
  }

  const plan::Module& module() const { return *module_; }

 private:
  nb::object run(const nb::tuple& arguments) const {
    if (arguments.size() != argumentCount_) wrongType("expected ", argumentCount_, " arguments");
    Call call(parameters_, leafCount_);
    size_t next = 0;
    for (const Shape& shape : shapes_)
      call.add(shape, shape.way == Shape::CurrentStream
                          ? Py_None
                          : PyTuple_GET_ITEM(arguments.ptr(), next++));
    call.run(*module_, 0);
    return result_;
  }

  std::shared_ptr<const plan::Module> module_;
  nb::object result_;
  std::vector<Parameter> parameters_;
  size_t leafCount_;
  std::vector<Shape> shapes_;
  size_t argumentCount_ = 0;
};

int32_t deviceAttribute(int attribute, int device) {
  const DeviceScope current(device);
  rt::ContextScope scope;
  check(scope.enter(ops::driver, nullptr));
  int32_t value = 0;
  const int clusterSize = attribute - rt::activeClustersAttribute;
  check(clusterSize > 0 ? rt::countActiveClusters(scope, clusterSize, value)
                        : scope.attribute(static_cast<CUdevice_attribute>(attribute), value));
  return value;
}

// The 64-bit numbers that point into this process's memory.
nb::list addressesIn(const nb::bytes& numbers) {
  const uint64_t pageSize = getpagesize();
  constexpr unsigned addressBits = 56;
  std::unordered_map<uint64_t, bool> pages;
  nb::list found;
  for (size_t at = 0; at + sizeof(uint64_t) <= numbers.size(); at += sizeof(uint64_t)) {
    uint64_t number = 0;
    std::memcpy(&number, numbers.c_str() + at, sizeof number);
    if (number >> addressBits) continue;
    const auto [page, isNew] = pages.try_emplace(number - number % pageSize);
    if (isNew) page->second = msync(reinterpret_cast<void*>(page->first), 1, MS_ASYNC) == 0;
    if (page->second) found.append(number);
  }
  return found;
}

// The same addresses, extents and strides, with elements that are no wider.
Tensor reinterpreted(Tensor tensor, DType type) {
  if (elementBits(type) > elementBits(tensor.view.dtype))
    raise(ops::refuse("a tensor of ", tensor.view.dtype, " has no room for elements of ", type));
  tensor.view.dtype = type;
  return tensor;
}

}  // namespace

void bindLauncher(nb::module_& module) {
  nb::class_<Launcher>(module, "Launcher", callSlot<Launcher>())
      .def(nb::init<const nb::bytes&, const nb::tuple&, nb::object>(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def_prop_ro("__ptx__", [](const Launcher& x) { return std::string(x.module().ptx()); })
      .def_prop_ro("__cubin__", [](const Launcher& x) {
        return nb::bytes(x.module().cubin().data(), x.module().cubin().size());
      });
  module.def("device_attribute", deviceAttribute);
  module.def("addresses_in", addressesIn);
  module.def("reinterpreted", reinterpreted);
  module.def("borrow", [](nb::handle source) {
    const Tensor tensor = Tensor::borrow(source, "tensor", /*useTvmFfi=*/false);
    return nb::make_tuple(tensor, tensor.view.address, tensor.view.onDevice);
  });
  module.def("compiler_path", ops::compilerPath);
  module.def("cache_directory", ops::cacheDirectory);
  module.def("digest",
             [](const nb::bytes& bytes) { return ops::digest({bytes.c_str(), bytes.size()}); });
}

}  // namespace cutec::python
