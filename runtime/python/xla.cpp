// Runs exports as XLA's custom calls. On a GPU no Python runs.
//
// A call's attributes are its module's `key`, perhaps the `module` itself, and a `recipe`. That is
// the entry, and then for each flattened parameter but the stream:
//   a number, or an absent argument: -1, then its leaves;
//   a tensor: its position among the operands and then the results, its DType, and for each of its
//   modes the dimension of the row-major buffer that it is.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "runtime/python/bindings.h"
#include "runtime/python/function.h"
#include "runtime/python/placement.h"
#include "runtime/python/xla_abi.h"

namespace cutec::python {
namespace {

constexpr uint64_t noBuffer = ~uint64_t{0};

template <class T>
const T* attribute(const xla::CallFrame& frame, std::string_view name, int kind) {
  const xla::Attributes& all = frame.attributes;
  for (int64_t i = 0; i < all.count; ++i)
    if (all.names[i]->view() == name && all.kinds[i] == kind)
      return static_cast<const T*>(all.items[i]);
  return nullptr;
}

class Call {
 public:
  explicit Call(const xla::CallFrame& frame) : frame_(frame) {}

  Status prepare(uint64_t stream) {
    const auto* key = attribute<xla::Text>(frame_, "key", xla::Attributes::text);
    const auto* bytes = attribute<xla::Text>(frame_, "module", xla::Attributes::text);
    const auto* recipe = attribute<xla::Array>(frame_, "recipe", xla::Attributes::array);
    if (!key || !recipe || recipe->size == 0) return damaged();
    module_ = findModule(key->view());
    if (!module_ && !bytes) return ops::refuse("this process has not loaded the export's module");
    if (!module_) CUTEC_TRY(keepModule(bytes->view(), module_));
    recipe_ = {static_cast<const uint64_t*>(recipe->data), recipe->size};
    entry_ = take(1)[0];
    if (entry_ >= module_->entryCount()) return damaged();
    const std::span<const Parameter> parameters = module_->parameters(entry_);
    leaves_.emplace(plan::leafCount(parameters));
    return add(parameters, stream);
  }

  Status launch() { return module_->call(entry_, leaves_->values(), Placement::openDriver); }

  // Raises a failure.
  void simulate() {
    std::deque<Tensor> tensors;
    Placement placement;
    for (const auto& [parameter, view, leaf] : uses_)
      placement.add(tensors.emplace_back(view), leaves_->values()[leaf],
                    parameter->readOnly ? Placement::Use::Read : Placement::Use::Written,
                    parameter->name);
    placement.run([&] { return launch(); });
  }

  bool keepsTensors = false;  // For `simulate`.

 private:
  struct Use {
    const Parameter* parameter;
    ops::TensorWrapper view;
    size_t leaf;
  };

  static Status damaged() { return ops::refuse("the custom call was not made by this cutec"); }

  // Fewer if there are no more.
  std::span<const uint64_t> take(size_t count) {
    const std::span<const uint64_t> taken = recipe_.first(std::min(count, recipe_.size()));
    recipe_ = recipe_.subspan(taken.size());
    return taken;
  }

  const xla::Buffer* buffer(uint64_t position) const {
    for (const xla::Buffers* all : {&frame_.operands, &frame_.results}) {
      if (position < static_cast<uint64_t>(all->count)) return all->items[position];
      position -= all->count;
    }
    return nullptr;
  }

  Status add(std::span<const Parameter> parameters, uint64_t stream) {
    for (const Parameter& each : parameters) {
      if (each.form == Parameter::Struct) {
        CUTEC_TRY(add(each.fields, stream));
      } else if (each.form == Parameter::Stream) {
        leaves_->addBits({&stream, 1});
      } else if (recipe_.empty()) {
        return damaged();
      } else if (const uint64_t position = take(1)[0]; position == noBuffer) {
        leaves_->addBits(take(plan::leafCount({&each, 1})));
      } else {
        CUTEC_TRY(addTensor(each, buffer(position)));
      }
    }
    return {};
  }

  Status addTensor(const Parameter& parameter, const xla::Buffer* source) {
    if (!source) return damaged();
    if (parameter.onHost)
      return ops::refuse(parameter.name, ": host code cannot read or write an array of XLA's");
    const auto rank = static_cast<size_t>(source->rank);
    const std::span<const uint64_t> type = take(1), modes = take(rank);
    if (type.empty() || type[0] >= std::size(dtypeInfos) || modes.size() != rank) return damaged();
    ops::TensorWrapper stored;
    CUTEC_TRY(ops::TensorWrapper::make(reinterpret_cast<uint64_t>(source->data),
                                       static_cast<DType>(type[0]), {source->extents, rank}, {},
                                       stored));
    if (elementBits(stored.dtype) == 4 && rank != 0)
      stored = calling::unpacked(stored, stored.dtype, stored.rank - 1);
    ops::TensorWrapper view = stored;
    for (size_t mode = 0; mode < rank; ++mode) {
      if (modes[mode] >= rank) return damaged();
      view.shape[mode] = stored.shape[modes[mode]];
      view.strides[mode] = stored.strides[modes[mode]];
    }
    if (keepsTensors) uses_.push_back({&parameter, view, leaves_->values().size()});
    return leaves_->addTensor(parameter, view);
  }

  const xla::CallFrame& frame_;
  std::shared_ptr<const plan::Module> module_;
  size_t entry_ = 0;
  std::span<const uint64_t> recipe_;
  std::optional<calling::Leaves> leaves_;
  std::vector<Use> uses_;
};

xla::Error* toError(const xla::CallFrame& frame, const Status& status) {
  if (status) return nullptr;
  using Request = xla::ErrorRequest;
  Request request{
      {sizeof(Request)},
      status.message().c_str(),
      status.code() == Status::InvalidArgument ? Request::invalidArgument : Request::internal};
  return frame.api->createError(&request);
}

// XLA first calls a handler to ask what it is.
bool answersQuery(const xla::CallFrame& frame, uint32_t traits) {
  const xla::Extension* extension = frame.header.extensions;
  if (!extension || extension->type != xla::Extension::metadataQuery) return false;
  extension->metadata->version = {{sizeof(xla::Version)}, 0, frame.api->version.minor};
  extension->metadata->traits = traits;
  return true;
}

template <uint32_t Traits>
xla::Error* runOnGpu(xla::CallFrame* frame) {
  if (answersQuery(*frame, Traits)) return nullptr;
  if (Placement().copiesTensors())
    return toError(*frame,
                   ops::refuse("the arrays are on a GPU, but the simulator takes host memory"));
  xla::StreamRequest request{{sizeof request}, frame->context};
  if (xla::Error* error = frame->api->getStream(&request)) return error;
  Call call(*frame);
  const Status prepared = call.prepare(reinterpret_cast<uint64_t>(request.stream));
  return toError(*frame, prepared ? call.launch() : prepared);
}

Status simulate(const xla::CallFrame& frame) {
  if (!Placement().copiesTensors())
    return ops::refuse("the arrays are in host memory; move them to the GPU, or call ",
                       "cutec.use_simulator()");
  Call call(frame);
  call.keepsTensors = true;
  CUTEC_TRY(call.prepare(0));
  const nb::gil_scoped_acquire lock;
  try {
    call.simulate();
    return {};
  } catch (const nb::python_error& error) {
    return {error.matches(PyExc_ValueError) ? Status::InvalidArgument : Status::DriverError,
            nb::str(error.value()).c_str()};
  }
}

xla::Error* runOnHost(xla::CallFrame* frame) {
  return answersQuery(*frame, 0) ? nullptr : toError(*frame, simulate(*frame));
}

std::vector<uint64_t> scalarRecipe(const Parameter& parameter, nb::handle value) {
  calling::Leaves leaves(1 + plan::leafCount({&parameter, 1}));
  leaves.addBits({&noBuffer, 1});
  if (parameter.traits.optional && value.is_none()) {
    leaves.addAbsent(parameter);
  } else {
    leaves.addScalar(parameter, scalarBits(parameter, value));
  }
  return {leaves.values().begin(), leaves.values().end()};
}

}  // namespace

void bindXla(nb::module_& module) {
  module.def("xla_handlers", [] {
    const auto capsule = [](xla::Error* (*handler)(xla::CallFrame*)) {
      return nb::capsule(reinterpret_cast<void*>(handler));
    };
    return nb::make_tuple(capsule(runOnGpu<xla::Metadata::capturable>), capsule(runOnGpu<0>),
                          capsule(runOnHost));
  });
  module.def("xla_identity", [](const Function& function) {
    return nb::make_tuple(function.key(), function.entry());
  });
  module.def("xla_scalar_recipe", scalarRecipe, nb::arg(), nb::arg().none());
}

}  // namespace cutec::python
