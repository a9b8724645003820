// Calls a module's exports with Python's values.
#include "runtime/python/exports.h"

#include <cutec/scalar_bits.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory_resource>

#include "runtime/operators/compiler.h"
#include "runtime/python/bindings.h"
#include "runtime/python/placement.h"

namespace cutec::python {
namespace {

using plan::Parameter;

// By its name, as a member of an enum that has that name, or by a named enumeration's value.
uint64_t enumeratorBits(const Parameter& parameter, nb::handle value) {
  const nb::str name(nb::getattr(value, "name", value));
  const bool byValue = !parameter.typeName.empty() && PyLong_CheckExact(value.ptr());
  std::string names;
  for (const Enumerator& each : parameter.traits.enumerators) {
    if (byValue ? value.equal(nb::int_(each.value)) : each.name == name.c_str()) return each.value;
  }
  for (const Enumerator& each : parameter.traits.enumerators)
    names += (names.empty() ? "" : ", ") + each.name;
  raise(ops::refuse(parameter.name, ": ", nb::repr(value).c_str(), " is not one of ", names));
}

// Takes the result's share of `bits`.
nb::object resultFrom(const Parameter& result, const uint64_t*& bits) {
  if (result.form == Parameter::Struct) {
    nb::list fields;
    for (const Parameter& field : result.fields) fields.append(resultFrom(field, bits));
    return nb::tuple(fields);
  }
  const uint64_t own = *bits++;
  const DType type = result.element;
  if (type == DType::Bool) return nb::bool_(own != 0);
  if (isUnsigned(type)) return nb::int_(own);
  if (isFloat(widened(type)))
    return nb::float_(fromBits<double>(convertScalar(type, DType::F64, own)));
  return nb::int_(static_cast<int64_t>(convertScalar(type, DType::I64, own)));
}

// The leaves of one call.
class Leaves {
 public:
  Leaves(size_t leafCount, size_t tensorCount) : arena_(room_, sizeof room_) {
    // Neither may move, as the placement points into both.
    leaves_.reserve(leafCount);
    tensors_.reserve(tensorCount);
  }

  void add(const Parameter& parameter, nb::handle value) {
    if (parameter.traits.optional && value.is_none())
      return leaves_.resize(leaves_.size() + plan::leafCount({&parameter, 1}));
    switch (parameter.form) {
      case Parameter::Scalar: leaves_.push_back(scalarBits(parameter, value)); break;
      case Parameter::Pointer:
        if (PyLong_Check(value.ptr())) {
          leaves_.push_back(scalarBits({.name = parameter.name, .element = DType::U64}, value));
        } else {
          addAddress(parameter, value);
        }
        break;
      case Parameter::Tensor: addTensor(parameter, value); break;
      case Parameter::Stream:
        streams_.emplace_back(leaves_.size(), nb::borrow(value));
        leaves_.push_back(0);
        break;
      case Parameter::Struct: addStruct(parameter, value);
    }
    if (parameter.traits.optional) leaves_.push_back(1);
  }

  // For an argument or a field that the caller left out. False if it has no default.
  bool addDefault(const Parameter& parameter) {
    const uint64_t* bits = parameter.defaults.data();
    if (!parameter.defaults.empty()) {
      addDefault(parameter, bits);
    } else if (parameter.form == Parameter::Stream) {
      add(parameter, nb::none());
    } else {
      return false;
    }
    return true;
  }

  nb::object call(const plan::Module& module, size_t entry) {
    for (const auto& [leaf, given] : streams_)
      leaves_[leaf] = reinterpret_cast<uint64_t>(placement_.chooseStream(given));
    const std::span<const Parameter> results = module.results(entry);
    std::pmr::vector<uint64_t> bits(plan::leafCount(results), &arena_);
    placement_.run([&] { return module.call(entry, leaves_, Placement::openDriver, bits); });
    const uint64_t* next = bits.data();
    return results.empty() ? nb::none() : resultFrom(results[0], next);
  }

 private:
  // Takes the parameter's share of `bits`. A null stream stands for the current one.
  void addDefault(const Parameter& parameter, const uint64_t*& bits) {
    for (const Parameter& field : parameter.fields) addDefault(field, bits);
    if (parameter.form != Parameter::Struct && parameter.form != Parameter::Stream)
      for (size_t left = plan::leafCount({&parameter, 1}); left != 0; --left)
        leaves_.push_back(*bits++);
    if (parameter.form != Parameter::Stream) return;
    const uint64_t handle = *bits++;
    add(parameter, handle ? nb::cast(handle) : nb::none());
  }

  const ops::TensorWrapper& addAddress(const Parameter& parameter, nb::handle value) {
    Tensor& tensor = tensors_.emplace_back(Tensor::borrowForCall(value, parameter.name));
    // The entry itself refuses a type that it cannot choose.
    const std::vector<DType>& choices = parameter.traits.elements;
    const auto packed = std::ranges::find(choices, 4, elementBits);
    const DType element = packed == choices.end() ? parameter.element : *packed;
    if (elementBits(element) == 4 && tensor.view.dtype == DType::U8 &&
        std::ranges::count(choices, DType::U8) == 0)
      tensor.retype(element);
    const DType type = tensor.view.dtype;
    if (choices.empty() && type != element && (type != DType::F32 || element != DType::TF32))
      raise(ops::refuse(parameter.name, ": the tensor holds ", type, ", not ", parameter.element));
    placement_.add(tensor, leaves_.emplace_back(tensor.view.address), parameter, parameter.name);
    return tensor.view;
  }

  void addTensor(const Parameter& parameter, nb::handle value) {
    const ops::TensorWrapper& view = addAddress(parameter, value);
    if (view.rank != static_cast<int>(parameter.rank))
      raise(ops::refuse(parameter.name, ": the tensor has rank ", view.rank, ", not ",
                        parameter.rank));
    leaves_.insert(leaves_.end(), view.shape.begin(), view.shape.begin() + view.rank);
    leaves_.insert(leaves_.end(), view.strides.begin(), view.strides.begin() + view.rank);
    if (!parameter.traits.elements.empty()) leaves_.push_back(static_cast<uint64_t>(view.dtype));
  }

  void addStruct(const Parameter& parameter, nb::handle value) {
    const std::vector<Parameter>& fields = parameter.fields;
    const bool isDict = nb::isinstance<nb::dict>(value);
    // A named tuple may have Constexpr fields, which the entry does not take.
    const bool byName = !fields.empty() && nb::hasattr(value, fields[0].name.c_str()) &&
                        !PyTuple_CheckExact(value.ptr()) && !PyList_CheckExact(value.ptr());
    const auto refuseForm = [&] {
      wrongType(parameter.name, ": expected ", fields.size(),
                " values in a tuple, a dict or an object's attributes");
    };
    if (isDict) {
      addDict(parameter, nb::borrow<nb::dict>(value));
    } else if (byName) {
      for (const Parameter& field : fields) add(field, value.attr(field.name.c_str()));
    } else if (PySequence_Check(value.ptr()) && nb::len(value) <= fields.size()) {
      const size_t given = nb::len(value);
      for (size_t i = 0; i < given; ++i) add(fields[i], value[i]);
      for (size_t i = given; i < fields.size(); ++i)
        if (!addDefault(fields[i])) refuseForm();
    } else if (!fields.empty()) {
      refuseForm();
    }
  }

  void addDict(const Parameter& parameter, const nb::dict& values) {
    size_t found = 0;
    for (const Parameter& field : parameter.fields) {
      if (values.contains(field.name.c_str())) {
        add(field, values[field.name.c_str()]);
        ++found;
      } else if (!addDefault(field)) {
        wrongType(parameter.name, ": the dict is missing '", field.name, "'");
      }
    }
    // A misspelt key must not turn into a default.
    if (found < parameter.fields.size() && found < values.size())
      wrongType(parameter.name, ": the dict leaves out a field, and has a key that is not one");
  }

  std::byte room_[4096];  // So that a usual call allocates nothing.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::vector<uint64_t> leaves_{&arena_};
  std::pmr::vector<Tensor> tensors_{&arena_};
  // Each one's leaf, and its argument.
  std::pmr::vector<std::pair<size_t, nb::object>> streams_{&arena_};
  Placement placement_;
};

class Function {
 public:
  Function(std::shared_ptr<const plan::Module> module, size_t entry)
      : module_(std::move(module)),
        entry_(entry),
        leafCount_(plan::leafCount(module_->parameters(entry))) {
    count(module_->parameters(entry));
  }

  std::string name() const { return std::string(module_->entryName(entry_)); }

  std::vector<std::string> parameterNames() const {
    std::vector<std::string> names;
    for (const Parameter& parameter : module_->parameters(entry_)) names.push_back(parameter.name);
    return names;
  }

  // `keywords` is a dict, or null.
  nb::object call(const nb::tuple& positional, nb::handle keywords) const {
    const std::span<const Parameter> parameters = module_->parameters(entry_);
    const size_t given = positional.size();
    if (given > parameters.size())
      wrongType(name(), "() takes at most ", parameters.size(), " arguments, not ", given);
    PyObject* key = nullptr;
    for (Py_ssize_t next = 0; keywords && PyDict_Next(keywords.ptr(), &next, &key, nullptr);) {
      const auto keyword = nb::cast<std::string>(nb::handle(key));
      const size_t at =
          std::ranges::find(parameters, keyword, &Parameter::name) - parameters.begin();
      if (at == parameters.size()) wrongType(name(), "() has no parameter '", keyword, "'");
      if (at < given) wrongType(name(), "() is given '", keyword, "' twice");
    }

    Leaves leaves(leafCount_, tensorCount_);
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Parameter& parameter = parameters[i];
      nb::handle value = i < given ? PyTuple_GetItem(positional.ptr(), i) : nullptr;
      if (!value && keywords) value = PyDict_GetItemString(keywords.ptr(), parameter.name.c_str());
      if (value) {
        leaves.add(parameter, value);
      } else if (!leaves.addDefault(parameter)) {
        wrongType(name(), "() is missing '", parameter.name, "'");
      }
    }
    return leaves.call(*module_, entry_);
  }

 private:
  void count(std::span<const Parameter> parameters) {
    for (const Parameter& parameter : parameters) {
      tensorCount_ += parameter.form == Parameter::Tensor || parameter.form == Parameter::Pointer;
      count(parameter.fields);
    }
  }

  std::shared_ptr<const plan::Module> module_;
  size_t entry_;
  size_t leafCount_;
  size_t tensorCount_ = 0;
};

// As the type's own slot, which spares a method's lookup and a copy of the arguments.
PyObject* callFunction(PyObject* self, PyObject* positional, PyObject* keywords) {
  try {
    if (!nb::inst_ready(self)) wrongType("a Function comes from cutec.load");
    const Function& function = *nb::inst_ptr<Function>(self);
    return function.call(nb::borrow<nb::tuple>(positional), keywords).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

std::vector<Function> loadFunctions(std::string_view bytes) {
  const auto module = keptModule(bytes);
  std::vector<Function> functions;
  functions.reserve(module->entryCount());
  for (size_t entry = 0; entry < module->entryCount(); ++entry)
    functions.emplace_back(module, entry);
  return functions;
}

}  // namespace

uint64_t scalarBits(const Parameter& parameter, nb::handle value) {
  if (!parameter.traits.enumerators.empty()) return enumeratorBits(parameter, value);
  const DType type = parameter.element;
  if (isFloat(widened(type))) {
    const double real = PyFloat_AsDouble(value.ptr());
    if (real == -1 && PyErr_Occurred()) {
      PyErr_Clear();
      wrongType(parameter.name, ": expected a number, not ", nb::inst_name(value).c_str());
    }
    return convertScalar(DType::F64, type, toBits(real));
  }
  const nb::object integer = nb::steal(PyNumber_Index(value.ptr()));
  if (!integer.is_valid()) {
    PyErr_Clear();
    wrongType(parameter.name, ": expected an integer, not ", nb::inst_name(value).c_str());
  }
  const uint64_t bits = type == DType::U64 ? PyLong_AsUnsignedLongLong(integer.ptr())
                                           : PyLong_AsLongLong(integer.ptr());
  const uint64_t converted = convertScalar(DType::I64, type, bits);
  if (PyErr_Occurred() || convertScalar(type, DType::I64, converted) != bits) {
    PyErr_Clear();
    raise(ops::refuse(parameter.name, ": ", nb::str(integer).c_str(), " does not fit in ", type));
  }
  return converted;
}

std::shared_ptr<const plan::Module> keptModule(std::string_view bytes) {
  // Unloading must wait for the kernels, and a CUDA graph may launch them at any later time. So a
  // module stays for ever, once.
  static auto& modules = *new std::map<std::string, std::shared_ptr<plan::Module>, std::less<>>;
  auto found = modules.find(bytes);
  if (found == modules.end()) {
    auto module = std::make_shared<plan::Module>();
    check(module->load(bytes));
    found = modules.emplace(bytes, std::move(module)).first;
  }
  return found->second;
}

void bindExports(nb::module_& module) {
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(callFunction)}, {}};
  nb::class_<Function>(module, "Function", nb::type_slots(slots))
      .def_prop_ro("name", &Function::name)
      .def_prop_ro("parameter_names", &Function::parameterNames);

  module.def("load_module",
             [](const nb::bytes& bytes) { return loadFunctions({bytes.c_str(), bytes.size()}); });
  module.def("compile_file", [](const std::string& path, ops::TargetSm target,
                                std::vector<std::string> includeDirectories,
                                std::map<std::string, std::string> defines, bool lineInfo) {
    const ops::CompileOptions options{target, std::move(includeDirectories), std::move(defines),
                                      lineInfo};
    std::string bytes;
    check(unlocked([&] { return ops::compileFile(path, options, bytes); }));
    return nb::bytes(bytes.data(), bytes.size());
  });
}

}  // namespace cutec::python
