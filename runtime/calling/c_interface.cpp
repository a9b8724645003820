// Implements <cutec/module.h>.
#include <cutec/module.h>
#include <cutec/scalar_bits.h>

#include <deque>

#include "runtime/calling/leaves.h"
#include "runtime/operators/cache.h"
#include "runtime/plan/module.h"

namespace cutec::calling {
namespace {

static_assert(CUTEC_INVALID_ACCESS == static_cast<int>(Status::InvalidAccess));
static_assert(CUTEC_INT4 == static_cast<int>(DType::I4));

cutec_kind kindOf(const Parameter& parameter) {
  if (parameter.form != Parameter::Scalar) return CUTEC_TENSOR;
  if (!parameter.traits.enumerators.empty()) return CUTEC_NAME;
  return isFloat(widened(parameter.element)) ? CUTEC_REAL : CUTEC_INTEGER;
}

Status addTensor(Leaves& leaves, const Parameter& parameter, const cutec_value& value) {
  const size_t rank = parameter.form == Parameter::Tensor ? value.rank : 0;
  if (static_cast<size_t>(value.dtype) >= std::size(dtypeInfos))
    return ops::refuse(parameter.name, ": there is no dtype ", static_cast<int>(value.dtype));
  if (rank != 0 && !value.shape) return ops::refuse(parameter.name, ": the shape is null");
  ops::TensorWrapper tensor;
  const Status status = ops::TensorWrapper::make(
      reinterpret_cast<uint64_t>(value.data), static_cast<DType>(value.dtype), {value.shape, rank},
      {value.strides, value.strides ? rank : 0}, tensor);
  return status ? leaves.addTensor(parameter, tensor)
                : ops::refuse(parameter.name, ": ", status.message());
}

Status scalarLeaf(const Parameter& parameter, const cutec_value& value, uint64_t& leaf) {
  const bool isNegative = value.integer < 0 && parameter.element != DType::U64;
  if (value.kind == CUTEC_INTEGER) return integerLeaf(parameter, value.integer, isNegative, leaf);
  if (value.kind == CUTEC_REAL) return realLeaf(parameter, value.real, leaf);
  if (value.kind == CUTEC_NAME && value.name) return enumeratorLeaf(parameter, value.name, leaf);
  return ops::refuse(parameter.name, ": expected a number or a name");
}

Status add(Leaves& leaves, const Parameter& parameter, const cutec_value& value) {
  if (value.kind == CUTEC_NONE) {
    if (parameter.traits.optional) {
      leaves.addAbsent(parameter);
    } else if (!parameter.defaults.empty()) {
      leaves.addBits(parameter.defaults);
    } else {
      return ops::refuse(parameter.name, ": the argument is missing");
    }
    return {};
  }
  if (parameter.form != Parameter::Scalar)
    return value.kind == CUTEC_TENSOR ? addTensor(leaves, parameter, value)
                                      : ops::refuse(parameter.name, ": expected a tensor");
  uint64_t leaf = 0;
  CUTEC_TRY(scalarLeaf(parameter, value, leaf));
  leaves.addScalar(parameter, leaf);
  return {};
}

class Function : public cutec_function {
 public:
  Function(const plan::Module& module, size_t entry)
      : module_(module),
        entry_(entry),
        name_(module.entryName(entry)),
        parameters_(flatten(module.parameters(entry))),
        results_(flatten(module.results(entry))),
        leafCount_(plan::leafCount(parameters_)) {
    for (const Parameter& each : parameters_)
      if (each.form != Parameter::Stream)
        described_.push_back({each.name.c_str(), each.description.c_str(), kindOf(each),
                              static_cast<cutec_dtype>(each.element), each.rank});
    static_cast<cutec_function&>(*this) = {name_.c_str(), described_.data(), described_.size(),
                                           results_.size()};
  }

  Status call(std::span<const cutec_value> arguments, uint64_t stream, cutec_value* results) const {
    if (arguments.size() > parameter_count)
      return ops::refuse(name_, " takes at most ", parameter_count, " arguments, not ",
                         arguments.size());
    Leaves leaves(leafCount_);
    size_t next = 0;
    for (const Parameter& parameter : parameters_) {
      if (parameter.form == Parameter::Stream) {
        leaves.addBits({&stream, 1});
      } else if (next == arguments.size() && !parameter.defaults.empty()) {
        leaves.addBits(parameter.defaults);
      } else {
        CUTEC_TRY(
            add(leaves, parameter, next < arguments.size() ? arguments[next++] : cutec_value{}));
      }
    }
    std::pmr::vector<uint64_t> bits(results ? results_.size() : 0, leaves.memory());
    CUTEC_TRY(module_.call(entry_, leaves.values(), defaultDriver, bits));
    for (size_t i = 0; i < bits.size(); ++i) {
      const DType type = results_[i].element;
      results[i] = {.kind = kindOf(results_[i]),
                    .dtype = static_cast<cutec_dtype>(type),
                    .integer = fromBits<int64_t>(convertScalar(type, DType::I64, bits[i])),
                    .real = fromBits<double>(convertScalar(type, DType::F64, bits[i]))};
    }
    return {};
  }

 private:
  const plan::Module& module_;
  size_t entry_;
  std::string name_;
  std::vector<Parameter> parameters_, results_;
  size_t leafCount_;
  std::vector<cutec_parameter> described_;
};

thread_local std::string lastError;

cutec_status report(const Status& status) {
  if (!status) lastError = status.message();
  return static_cast<cutec_status>(status.code());
}

}  // namespace
}  // namespace cutec::calling

using cutec::Status;
using cutec::calling::Function;
using cutec::calling::report;
using cutec::ops::refuse;

struct cutec_module {  // NOLINT(readability-identifier-naming)
  cutec::plan::Module loaded;
  std::deque<Function> functions;
};

const char* cutec_last_error() { return cutec::calling::lastError.c_str(); }

cutec_status cutec_module_load(const void* bytes, size_t size, cutec_module** module) {
  *module = nullptr;
  auto made = std::make_unique<cutec_module>();
  if (Status status = made->loaded.load({static_cast<const char*>(bytes), size}); !status)
    return report(status);
  for (size_t entry = 0; entry < made->loaded.entryCount(); ++entry)
    made->functions.emplace_back(made->loaded, entry);
  *module = made.release();
  return CUTEC_OK;
}

cutec_status cutec_module_open(const char* path, cutec_module** module) {
  *module = nullptr;
  const std::optional<std::string> bytes = cutec::ops::readFile(path);
  return bytes ? cutec_module_load(bytes->data(), bytes->size(), module)
               : report(refuse("cannot read '", path, "'"));
}

void cutec_module_close(cutec_module* module) { delete module; }

const cutec_function* cutec_module_function(const cutec_module* module, size_t index) {
  return index < module->functions.size() ? &module->functions[index] : nullptr;
}

cutec_status cutec_module_find(const cutec_module* module, const char* name,
                               const cutec_function** function) {
  std::string names;
  for (const Function& each : module->functions) {
    *function = &each;
    if (std::string_view(each.name) == name) return CUTEC_OK;
    names.append(names.empty() ? "; the module has " : ", ").append(each.name);
  }
  *function = nullptr;
  return report(refuse("there is no export '", name, "'", names));
}

cutec_status cutec_call(const cutec_function* function, const cutec_value* arguments, size_t count,
                        void* stream, cutec_value* results) {
  return report(static_cast<const Function*>(function)->call(
      {arguments, count}, reinterpret_cast<uint64_t>(stream), results));
}
