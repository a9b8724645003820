// Calls an entry in CuTe DSL's way, for `python -m cutec`. As there, PyTorch is told of no write.
#include <cutec/occupancy.h>
#include <nanobind/stl/string.h>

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

// Frameworks lacked these types for long, so libraries pass their bytes.
bool canHold(DType given, DType wanted) {
  const bool isBytes = given == DType::U8 || given == DType::I8;
  return given == wanted || (given == DType::F32 && wanted == DType::TF32) ||
         (isBytes && elementBits(wanted) == 8 && isFloat(widened(wanted)));
}

class Call {
 public:
  Call(std::span<const Parameter* const> parameters, size_t leafCount) : parameters_(parameters) {
    // Neither may move, as the placement points into both.
    leaves_.reserve(leafCount);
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
    if (next_ < parameters_.size()) addStream(nb::none());
    for (const auto& [leaf, given] : streams_)
      leaves_[leaf] = reinterpret_cast<uint64_t>(placement_.chooseStream(given));
    placement_.run([&] { return module.call(entry, leaves_, Placement::openDriver); });
  }

 private:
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
    const Parameter& parameter = *parameters_[next_++];
    if (parameter.form == Parameter::Scalar) return leaves_.push_back(scalarBits(parameter, value));
    if (parameter.form == Parameter::Stream) return addStream(value);
    if (parameter.form == Parameter::Pointer) return addPointer(shape, parameter, value);
    const ops::TensorWrapper& view = addAddress(shape, parameter, value);
    if (!canHold(view.dtype, parameter.element))
      raise(
          ops::refuse(shape.name, ": the tensor holds ", view.dtype, ", not ", parameter.element));
    if (view.rank != static_cast<int>(parameter.rank))
      raise(ops::refuse(shape.name, ": the tensor has rank ", view.rank, ", not ", parameter.rank));
    for (int mode = 0; mode < view.rank; ++mode) leaves_.push_back(view.shape[mode]);
    for (int mode = 0; mode < view.rank; ++mode) leaves_.push_back(view.strides[mode]);
  }

  void addStream(nb::handle value) {
    const PyNumberMethods* number = Py_TYPE(value.ptr())->tp_as_number;
    const bool isHandle = number && number->nb_int && !PyFloat_Check(value.ptr());
    streams_.emplace_back(leaves_.size(), isHandle ? nb::int_(value) : nb::borrow(value));
    leaves_.push_back(0);
  }

  void addPointer(const Shape& shape, const Parameter& parameter, nb::handle value) {
    static const nb::handle address = interned("address");
    nb::object given = nb::getattr(value, address, value);
    const bool isCopied = placement_.copiesTensors() && !parameter.onHost;
    if (isCopied || !PyLong_Check(given.ptr()))
      given = helper("pointed_at")(given, shape.name, isCopied);
    if (PyLong_Check(given.ptr())) return leaves_.push_back(nb::cast<uint64_t>(given));
    // The memory, and how far into it the pointer is.
    addAddress(shape, parameter, given[0]);
    leaves_.back() += nb::cast<uint64_t>(given[1]);
  }

  const ops::TensorWrapper& addAddress(const Shape& shape, const Parameter& parameter,
                                       nb::handle value) {
    Tensor& tensor = tensors_.emplace_back();
    static const nb::handle held = interned("_memory"), whole = interned("_whole"),
                            isNegated = interned("is_neg");
    const Framework framework = Framework::of(value.type());
    // `borrow` refuses a lazily negated view.
    const auto isPlain = [&] {
      return nb::steal(PyObject_CallMethodNoArgs(value.ptr(), isNegated.ptr())).is(Py_False);
    };
    if (lendsDirectly(framework) && isPlain()) {
      tensor.framework = framework;
      describeDirectly(value, tensor);
    } else if (const nb::object memory = nb::getattr(value, held, nb::none()); !memory.is_none()) {
      tensor = nb::cast<const Tensor&>(memory);
      // Its storage may have been resized since.
      if (tensor.framework.kind == Framework::PyTorch)
        nb::cast<const Tensor&>(value.attr(whole)).checkUnchanged(shape.name);
    } else {
      tensor = Tensor::borrow(value, shape.name, /*useTvmFfi=*/false);
    }
    tensor.framework.kind = Framework::Other;
    placement_.add(tensor, leaves_.emplace_back(tensor.view.address), parameter, shape.name);
    return tensor.view;
  }

  std::span<const Parameter* const> parameters_;
  size_t next_ = 0;
  std::vector<uint64_t> leaves_;
  std::vector<Tensor> tensors_;
  std::vector<std::pair<size_t, nb::object>> streams_;  // Each one's leaf, and its argument.
  Placement placement_;
};

class Launcher {
 public:
  Launcher(const nb::bytes& bytes, const nb::tuple& shapes, nb::object result)
      : module_(keptModule({bytes.c_str(), bytes.size()})), result_(std::move(result)) {
    flatten(module_->parameters(0));
    for (const nb::handle shape : shapes) {
      shapes_.emplace_back(nb::borrow<nb::tuple>(shape));
      argumentCount_ += shapes_.back().way != Shape::CurrentStream;
    }
  }

  // Python's subclass puts in order any call that is not just the arguments by position.
  static nb::object call(nb::pointer_and_handle<Launcher> self, const nb::args& positional,
                         const nb::kwargs& keywords) {
    if (keywords.empty() && positional.size() == self.p->argumentCount_)
      return self.p->run(positional);
    return self.p->run(nb::tuple(self.h.attr("_arrange")(positional, keywords)));
  }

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

  void flatten(std::span<const Parameter> parameters) {
    for (const Parameter& parameter : parameters) {
      if (parameter.form != Parameter::Struct) parameters_.push_back(&parameter);
      leafCount_ += 1 + size_t{2} * parameter.rank;
      flatten(parameter.fields);
    }
  }

  std::shared_ptr<const plan::Module> module_;
  nb::object result_;
  std::vector<const Parameter*> parameters_;
  std::vector<Shape> shapes_;
  size_t argumentCount_ = 0;
  size_t leafCount_ = 0;  // Or a few more.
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

// The same addresses, extents and strides, with elements that are no wider.
Tensor reinterpreted(Tensor tensor, DType type) {
  if (elementBits(type) > elementBits(tensor.view.dtype))
    raise(ops::refuse("a tensor of ", tensor.view.dtype, " has no room for elements of ", type));
  tensor.view.dtype = type;
  return tensor;
}

}  // namespace

void bindLauncher(nb::module_& module) {
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<const nb::bytes&, const nb::tuple&, nb::object>(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("__call__", &Launcher::call);
  module.def("device_attribute", deviceAttribute);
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
