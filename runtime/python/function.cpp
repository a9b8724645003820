#include "runtime/python/function.h"

#include <cutec/scalar_bits.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <map>
#include <mutex>

#include "runtime/operators/cache.h"
#include "runtime/python/placement.h"

namespace cutec::python {
namespace {

std::mutex modulesMutex;

// Unloading must wait for the kernels, and a CUDA graph may launch them at any later time. So a
// module stays for ever, once.
auto& modules() {
  static auto& all = *new std::map<std::string, std::shared_ptr<const plan::Module>, std::less<>>;
  return all;
}

uint64_t integerBits(const Parameter& parameter, nb::handle value) {
  const nb::object integer = nb::steal(PyNumber_Index(value.ptr()));
  if (!integer.is_valid()) {
    PyErr_Clear();
    wrongType(parameter.name, ": expected an integer, not ", nb::inst_name(value).c_str());
  }
  int overflow = 0;
  const int64_t small = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  const uint64_t bits = overflow ? PyLong_AsUnsignedLongLong(integer.ptr()) : small;
  if (overflow && PyErr_Occurred()) {
    PyErr_Clear();
    raise(ops::refuse(parameter.name, ": ", nb::str(integer).c_str(), " does not fit in 64 bits"));
  }
  uint64_t leaf = 0;
  check(calling::integerLeaf(parameter, bits, !overflow && small < 0, leaf));
  return leaf;
}

// A member of an enum goes by its name, and anything else but an integer by its text.
uint64_t enumeratorBits(const Parameter& parameter, nb::handle value) {
  if (PyLong_CheckExact(value.ptr())) return integerBits(parameter, value);
  uint64_t leaf = 0;
  check(
      calling::enumeratorLeaf(parameter, nb::str(nb::getattr(value, "name", value)).c_str(), leaf));
  return leaf;
}

size_t countTensors(std::span<const Parameter> parameters) {
  size_t count = 0;
  for (const Parameter& each : parameters)
    count += (each.form == Parameter::Tensor || each.form == Parameter::Pointer) +
             countTensors(each.fields);
  return count;
}

// The arguments of one call.
class Call {
 public:
  // The tensors may not move, as the placement points to them.
  Call(size_t leafCount, size_t tensorCount) : leaves_(leafCount) { tensors_.reserve(tensorCount); }

  void add(const Parameter& parameter, nb::handle value) {
    if (parameter.traits.optional && value.is_none()) return leaves_.addAbsent(parameter);
    switch (parameter.form) {
      case Parameter::Scalar: return leaves_.addScalar(parameter, scalarBits(parameter, value));
      case Parameter::Pointer:
        if (PyLong_Check(value.ptr()))
          return leaves_.addScalar(parameter, integerBits(parameter, value));
        [[fallthrough]];
      case Parameter::Tensor: return addTensor(parameter, value);
      case Parameter::Stream:
        streams_.emplace_back(leaves_.values().size(), nb::borrow(value));
        return leaves_.addAbsent(parameter);
      case Parameter::Struct: addStruct(parameter, value);
    }
  }

  // For an argument or a field that the caller left out. False if it has no default.
  bool addDefault(const Parameter& parameter) {
    std::span<const uint64_t> bits = parameter.defaults;
    if (!bits.empty()) {
      addDefault(parameter, bits);
    } else if (parameter.form == Parameter::Stream) {
      add(parameter, nb::none());
    } else {
      return false;
    }
    return true;
  }

  void run(const plan::Module& module, size_t entry, std::span<uint64_t> results) {
    const std::span<uint64_t> leaves = leaves_.values();
    for (const auto& [leaf, given] : streams_)
      leaves[leaf] = reinterpret_cast<uint64_t>(placement_.chooseStream(given));
    placement_.run([&] { return module.call(entry, leaves, Placement::openDriver, results); });
  }

 private:
  // Takes the parameter's share of `bits`.
  void addDefault(const Parameter& parameter, std::span<const uint64_t>& bits) {
    if (parameter.form == Parameter::Struct) {
      for (const Parameter& field : parameter.fields) addDefault(field, bits);
    } else if (parameter.form == Parameter::Stream) {
      add(parameter, valueOf(parameter, bits));
    } else {
      const size_t count = plan::leafCount({&parameter, 1});
      leaves_.addBits(bits.first(count));
      bits = bits.subspan(count);
    }
  }

  void addTensor(const Parameter& parameter, nb::handle value) {
    const Tensor& tensor = tensors_.emplace_back(Tensor::borrowForCall(value, parameter.name));
    const size_t address = leaves_.values().size();
    check(leaves_.addTensor(parameter, tensor.view));
    placement_.add(tensor, leaves_.values()[address], parameter, parameter.name);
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

  calling::Leaves leaves_;
  std::pmr::vector<Tensor> tensors_{leaves_.memory()};
  // Each one's leaf, and its argument.
  std::pmr::vector<std::pair<size_t, nb::object>> streams_{leaves_.memory()};
  Placement placement_;
};

nb::object numberOf(const Parameter& parameter, uint64_t bits) {
  const DType type = parameter.element;
  if (isFloat(widened(type)))
    return nb::float_(fromBits<double>(convertScalar(type, DType::F64, bits)));
  if (type == DType::Bool) return nb::bool_(bits != 0);
  if (type == DType::U64) return nb::int_(bits);
  return nb::int_(fromBits<int64_t>(convertScalar(type, DType::I64, bits)));
}

}  // namespace

std::shared_ptr<const plan::Module> findModule(std::string_view key) {
  const std::scoped_lock lock(modulesMutex);
  const auto found = modules().find(key);
  return found == modules().end() ? nullptr : found->second;
}

Status keepModule(std::string_view bytes, std::shared_ptr<const plan::Module>& kept) {
  const std::string key = ops::digest(bytes);
  kept = findModule(key);
  if (kept) return {};
  auto made = std::make_shared<plan::Module>();
  CUTEC_TRY(made->load(bytes));
  const std::scoped_lock lock(modulesMutex);
  kept = modules().emplace(key, std::move(made)).first->second;
  return {};
}

std::shared_ptr<const plan::Module> keptModule(std::string_view bytes) {
  std::shared_ptr<const plan::Module> kept;
  check(keepModule(bytes, kept));
  return kept;
}

uint64_t scalarBits(const Parameter& parameter, nb::handle value) {
  if (!parameter.traits.enumerators.empty()) return enumeratorBits(parameter, value);
  if (!isFloat(widened(parameter.element))) return integerBits(parameter, value);
  const double real = PyFloat_AsDouble(value.ptr());
  if (real == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    wrongType(parameter.name, ": expected a number, not ", nb::inst_name(value).c_str());
  }
  return convertScalar(DType::F64, parameter.element, toBits(real));
}

nb::object numberOrText(const std::string& text) {
  const nb::object name = toText(text);
  const bool isNumber = name.attr("removeprefix")("-").attr("isdecimal")().is(Py_True);
  return isNumber ? nb::int_(name) : name;
}

nb::object valueOf(const Parameter& parameter, std::span<const uint64_t>& bits) {
  if (parameter.form == Parameter::Struct) {
    nb::dict fields;
    for (const Parameter& field : parameter.fields)
      fields[field.name.c_str()] = valueOf(field, bits);
    return nb::module_::import_("cutec._loading").attr("make_struct")(parameter.typeName, fields);
  }
  const std::span<const uint64_t> own = bits.first(plan::leafCount({&parameter, 1}));
  bits = bits.subspan(own.size());
  // A null stream stands for the current one.
  if (parameter.form == Parameter::Stream)
    return own[0] ? nb::object(nb::int_(own[0])) : nb::none();
  if (parameter.traits.optional && !own.back()) return nb::none();
  for (const Enumerator& each : parameter.traits.enumerators)
    if (static_cast<uint64_t>(each.value) == own[0]) return numberOrText(each.name);
  return numberOf(parameter, own[0]);
}

Function::Function(std::shared_ptr<const plan::Module> module, std::string key, size_t entry)
    : module_(std::move(module)),
      key_(std::move(key)),
      entry_(entry),
      parameters_(module_->parameters(entry).begin(), module_->parameters(entry).end()),
      leafCount_(plan::leafCount(parameters_)),
      tensorCount_(countTensors(parameters_)),
      resultCount_(plan::leafCount(module_->results(entry))) {}

Function Function::flattened() const {
  Function flat = *this;
  flat.parameters_ = calling::flatten(parameters_);
  return flat;
}

nb::object Function::call(const nb::tuple& positional, nb::handle keywords) const {
  const std::span<const Parameter> parameters = parameters_;
  const size_t given = positional.size();
  if (given > parameters.size())
    wrongType(name(), "() takes at most ", parameters.size(), " arguments, not ", given);
  PyObject* key = nullptr;
  for (Py_ssize_t next = 0; keywords && PyDict_Next(keywords.ptr(), &next, &key, nullptr);) {
    const auto keyword = nb::cast<std::string>(nb::handle(key));
    const size_t at = std::ranges::find(parameters, keyword, &Parameter::name) - parameters.begin();
    if (at == parameters.size()) wrongType(name(), "() has no parameter '", keyword, "'");
    if (at < given) wrongType(name(), "() is given '", keyword, "' twice");
  }

  Call call(leafCount_, tensorCount_);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    nb::handle value = i < given ? PyTuple_GetItem(positional.ptr(), i) : nullptr;
    if (!value && keywords) value = PyDict_GetItemString(keywords.ptr(), parameter.name.c_str());
    if (value) {
      call.add(parameter, value);
    } else if (!call.addDefault(parameter)) {
      wrongType(name(), "() is missing '", parameter.name, "'");
    }
  }
  std::vector<uint64_t> results(resultCount_);
  call.run(*module_, entry_, results);
  std::span<const uint64_t> bits = results;
  return bits.empty() ? nb::none() : valueOf(module_->results(entry_)[0], bits);
}

}  // namespace cutec::python
