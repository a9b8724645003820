// The Operator API's library, as cutec.operators uses it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "runtime/operators/operator.h"
#include "runtime/python/bindings.h"
#include "runtime/python/placement.h"

namespace cutec::python {
namespace {

using Integers = std::vector<int64_t>;
using Target = std::optional<ops::TargetSm>;

ops::ScaleMode scaleMode(const Integers& extents) {
  ops::ScaleMode mode;
  check(ops::ScaleMode::make(extents, mode));
  return mode;
}

ops::Movement movement(bool stores, ops::Transport via, std::optional<int> bits) {
  const ops::Movement made{stores ? ops::Movement::Store : ops::Movement::Load, via, bits};
  check(made.validate());
  return made;
}

struct Epilogue {
  ops::EpilogueArguments arguments;
  nb::dict values;

  Epilogue(const std::string& source, const ops::Closure& closure, nb::dict keywords,
           const std::map<std::string, ops::Movement>& movements)
      : values(std::move(keywords)) {
    const ops::EpilogueFunction* function = nullptr;
    check(unlocked([&] { return ops::EpilogueFunction::parse(source, closure, function); }));
    std::vector<ops::EpilogueValue> given;
    for (const auto [name, value] : values) {
      ops::EpilogueValue& each = given.emplace_back(nb::cast<std::string>(name));
      if (nb::isinstance<Tensor>(value)) {
        each.value = nb::cast<const Tensor&>(value).view;
      } else {
        each.value = nb::cast<double>(value);
      }
      if (const auto found = movements.find(each.name); found != movements.end())
        each.movement = found->second;
    }
    check(ops::EpilogueArguments::make(*function, std::move(given), arguments));
  }

  std::vector<std::string> names() const {
    std::vector<std::string> result;
    result.reserve(arguments.values.size());
    for (const ops::EpilogueValue& value : arguments.values) result.push_back(value.name);
    return result;
  }
};

// A run, with all that it depends on besides its arguments.
struct KeptRun {
  std::shared_ptr<const ops::Operator> chosen;
  ops::Artifact artifact;
  ops::RunOptions options;
  ops::PreparedRun launch;

  bool serves(const ops::Operator& other, const ops::RunOptions& wanted) const {
    return chosen.get() == &other && options == wanted;
  }
};

// Valid arguments, with the tensors that they point into.
class Arguments {
 public:
  // `operands` is empty, or A, B, out and perhaps offsets. Each is a framework's tensor, or a tuple
  // of a Tensor and, if it is scaled, its factors, mode and swizzle.
  Arguments(const nb::tuple& operands, DType accumulator, const Epilogue* epilogue,
            bool hasControls, bool useFastAccum) {
    if (operands.empty()) {
      arguments_ = std::make_unique<ops::RuntimeArguments>();
    } else {
      setGemm(operands, accumulator, useFastAccum, !epilogue);
    }
    if (epilogue) setEpilogue(*epilogue);
    if (hasControls) arguments_->performance = std::make_shared<ops::PerformanceControls>();
    check(arguments_->validate());
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  const ops::RuntimeArguments& operator*() const { return *arguments_; }
  int device() const { return uses_.empty() ? -1 : uses_[0].tensor.device; }

  void checkUnchanged() const {
    for (const Use& use : uses_) use.tensor.checkUnchanged(use.name);
  }

  Writes writes() const {
    Writes writes;
    for (const Use& use : uses_)
      if (use.written) writes.add(use.tensor, use.name);
    return writes;
  }

  void place(Placement& placement) const {
    for (const Use& use : uses_) placement.add(use.tensor, *use.address, use.written, use.name);
  }

  // Those of dense operands come first, in order.
  const Tensor& tensor(size_t index) const { return uses_.at(index).tensor; }

  std::array<int64_t, 4> problemSize() const {
    const auto [m, n, k, l] = dynamic_cast<const ops::GemmArguments&>(**this).problemSize();
    return {m, n, k, l};
  }

  // Only a thread that holds the interpreter's lock touches it.
  mutable std::shared_ptr<const KeptRun> lastRun;

 private:
  struct Use {
    Tensor tensor;
    uint64_t* address;
    bool written;
    std::string name;
  };

  void set(ops::TensorWrapper& view, Tensor tensor, std::string name, bool written) {
    view = tensor.view;
    uses_.emplace_back(std::move(tensor), &view.address, written, std::move(name));
  }

  void set(ops::Operand& operand, nb::handle parts, const std::string& name, bool written = false) {
    if (!PyTuple_CheckExact(parts.ptr()))
      return set(operand.tensor, Tensor::borrow(parts, name), name, written);
    set(operand.tensor, nb::cast<Tensor>(parts[0]), name, written);
    if (nb::len(parts) == 1) return;
    operand.scale = {.mode = scaleMode(nb::cast<Integers>(parts[2])),
                     .swizzle = nb::cast<ops::ScaleSwizzleMode>(parts[3])};
    set(operand.scale->tensor, nb::cast<Tensor>(parts[1]), name + ".scale", written);
  }

  void setGemm(const nb::tuple& operands, DType accumulator, bool useFastAccum, bool writesOut) {
    const bool grouped = operands.size() == 4;
    uses_.reserve(operands.size());
    auto gemm = grouped ? std::make_unique<ops::GroupedGemmArguments>()
                        : std::make_unique<ops::GemmArguments>();
    set(gemm->A, operands[0], "A");
    set(gemm->B, operands[1], "B");
    set(gemm->out, operands[2], "out", writesOut);
    if (grouped)
      set(static_cast<ops::GroupedGemmArguments&>(*gemm).offsets, operands[3], "offsets");
    gemm->accumulatorType = accumulator;
    gemm->useFastAccum = useFastAccum;
    arguments_ = std::move(gemm);
  }

  void setEpilogue(const Epilogue& epilogue) {
    auto& [function, values] = arguments_->epilogue.emplace(epilogue.arguments);
    for (size_t i = 0; i < values.size(); ++i)
      if (auto* view = std::get_if<ops::TensorWrapper>(&values[i].value))
        set(*view, nb::cast<Tensor>(epilogue.values[values[i].name.c_str()]), values[i].name,
            function->parameters[i].isOutput);
  }

  std::unique_ptr<ops::RuntimeArguments> arguments_;
  std::vector<Use> uses_;
};

// What Python passed to the library, for the hooks of operators that are written in Python.
class Request {
 public:
  nb::handle args;
  Target target;
  nb::handle stream = Py_None;
  nb::handle workspace = Py_None;
  nb::object refusal;  // The last that a hook gave.

  explicit Request(nb::handle arguments, Target sm = {})
      : args(arguments), target(sm), outer_(std::exchange(current, this)) {
    static const nb::handle name = interned("_arguments");
    native_ = args.attr(name);
  }
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request() { current = outer_; }

  const Arguments& arguments() const { return nb::cast<const Arguments&>(native_); }

  nb::object exception(const Status& status) const {
    return !status && refusal.is_valid() ? refusal : exceptionOf(status);
  }

  void check(const Status& status) const {
    if (!status) raise(exception(status));
  }

  static inline thread_local Request* current = nullptr;

 private:
  Request* outer_;
  nb::object native_;
};

struct PythonArtifact : ops::CompiledArtifact {
  nb::object value;
};

class PythonOperator : public ops::Operator {
 public:
  // `self` owns this object, and stays alive while it is registered.
  PythonOperator(ops::OperatorMetadata metadata, nb::handle self)
      : Operator(std::move(metadata)), self_(self) {}

  double cost(const ops::RuntimeArguments&, Target target) const override {
    return nb::cast<double>(hook("_cost", target));
  }

 private:
  nb::object hook(const char* name, const auto&... rest) const {
    return self_.attr(name)(Request::current->args, rest...);
  }

  static Status verdict(nb::handle status) {
    nb::object error = status.attr("error");
    if (error.is_none()) return {};
    Request::current->refusal = std::move(error);
    return ops::refuse("the operator refuses");
  }

  Status supportsOperands(const ops::RuntimeArguments&) const override {
    return verdict(hook("_supports_operands"));
  }
  Status supportsDesign(const ops::RuntimeArguments& args) const override {
    const nb::object status = hook("_supports_design");
    return status.is_none() ? Operator::supportsDesign(args) : verdict(status);
  }
  Status supportsEpilogue(const ops::RuntimeArguments& args) const override {
    const nb::object status = hook("_supports_epilogue");
    CUTEC_TRY(status.is_none() ? Operator::supportsEpilogue(args) : verdict(status));
    return verdict(hook("_supports", Request::current->target));
  }
  Status compileSupported(const ops::RuntimeArguments&, ops::TargetSm target,
                          ops::Artifact& artifact) const override {
    auto made = std::make_shared<PythonArtifact>();
    made->value = hook("_compile", target);
    artifact = std::move(made);
    return {};
  }
  Status launch(const ops::RuntimeArguments&, const ops::RunOptions& options) const override {
    const auto* artifact = dynamic_cast<const PythonArtifact*>(options.artifact);
    if (!artifact) return ops::refuse("the artifact is another operator's");
    hook("_run", artifact->value, Request::current->stream, Request::current->workspace);
    return {};
  }

  nb::handle self_;
};

struct Artifact {
  ops::Artifact compiled;
};

struct Operator {
  std::shared_ptr<const ops::Operator> chosen;
  bool inPython = false;

  nb::object supports(nb::handle args, Target target) const {
    const Request request(args, target);
    return request.exception(chosen->supports(*request.arguments(), target));
  }

  Artifact compile(nb::handle args, Target target) const {
    const Request request(args, target);
    const Arguments& arguments = request.arguments();
    const DeviceScope scope(arguments.device());
    Artifact artifact;
    const auto work = [&] { return chosen->compile(*arguments, target, artifact.compiled); };
    request.check(inPython ? work() : unlocked(work));
    return artifact;
  }

  void run(nb::handle args, const Artifact* artifact, nb::handle stream, nb::handle workspace,
           bool assumeSupportedArgs) const {
    Request request(args);
    const Arguments& arguments = request.arguments();
    ops::RunOptions options{.artifact = artifact ? artifact->compiled.get() : nullptr,
                            .assumeSupportedArgs = assumeSupportedArgs};
    arguments.checkUnchanged();
    if (inPython) {
      if (!stream.is_none()) options.stream = toStream(stream);
      // Its hooks may write through an address, which nothing else would see.
      arguments.writes().announce();
      request.stream = stream;
      request.workspace = workspace;
      const DeviceScope scope(arguments.device());
      request.check(chosen->run(*arguments, options));
      return;
    }

    Tensor scratch;
    Placement placement;
    arguments.place(placement);
    if (!workspace.is_none()) {
      scratch = Tensor::borrowForCall(workspace, "workspace");
      if (!scratch.view.isContiguous()) raise(ops::refuse("the workspace must be contiguous"));
      options.workspace = {
          scratch.view.address,
          static_cast<size_t>(scratch.view.numel() * elementBits(scratch.view.dtype) / 8)};
      placement.add(scratch, options.workspace.address, true, "workspace");
    }
    options.stream = placement.chooseStream(stream);
    if (const auto last = arguments.lastRun; last && last->serves(*chosen, options)) {
      placement.run(last->launch);
      return;
    }
    auto fresh =
        std::make_shared<KeptRun>(chosen, artifact ? artifact->compiled : nullptr, options);
    placement.run([&]() -> Status {
      CUTEC_TRY(chosen->prepare(*arguments, options, fresh->launch));
      return fresh->launch();
    });
    if (!placement.copiesTensors()) arguments.lastRun = std::move(fresh);
  }
};

// Making a Python object for each would take longer than choosing them.
nb::list namesOf(const ops::Operators& operators) {
  nb::list names;
  for (const auto& each : operators) names.append(each->metadata().name);
  return names;
}

void bindArguments(nb::module_& module) {
  nb::enum_<ops::Transport>(module, "Transport")
      .value("TMA", ops::Transport::Tma)
      .value("SYNC_GMEM_LOAD", ops::Transport::SyncGmemLoad)
      .value("SYNC_GMEM_STORE", ops::Transport::SyncGmemStore)
      .value("ASYNC_GMEM_LOAD", ops::Transport::AsyncGmemLoad);
  nb::enum_<ops::ScaleSwizzleMode>(module, "ScaleSwizzleMode")
      .value("SwizzleNone", ops::ScaleSwizzleMode::SwizzleNone)
      .value("Swizzle32x4x4", ops::ScaleSwizzleMode::Swizzle32x4x4);

  module.def("scale_block", [](const Integers& mode) { return scaleMode(mode).block; });
  module.def("numel_scale",
             [](const Integers& shape, const Integers& mode, ops::ScaleSwizzleMode swizzle) {
               int64_t count = 0;
               check(ops::numelScale(shape, scaleMode(mode), swizzle, count));
               return count;
             });

  nb::class_<ops::Movement>(module, "Movement")
      .def_static("make", movement, nb::arg(), nb::arg(), nb::arg().none());
  nb::class_<Epilogue>(module, "Epilogue")
      .def(nb::init<const std::string&, const ops::Closure&, nb::dict,
                    const std::map<std::string, ops::Movement>&>())
      .def_prop_ro("names", &Epilogue::names);
  nb::class_<Arguments>(module, "Arguments")
      .def(nb::init<const nb::tuple&, DType, const Epilogue*, bool, bool>(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::arg())
      .def_static("are_plain",
                  [](const nb::tuple& operands) {
                    for (const nb::handle each : operands)
                      if (!Tensor::isPlain(each)) return false;
                    return true;
                  })
      .def("tensor", &Arguments::tensor, nb::rv_policy::copy)
      .def_prop_ro("problem_size", &Arguments::problemSize);
}

}  // namespace

void bindOperators(nb::module_& module) {
  bindArguments(module);

  using Metadata = ops::OperatorMetadata;
  using Shape = std::array<int, 3>;
  nb::class_<Metadata>(module, "OperatorMetadata")
      .def(nb::init<std::string, std::vector<ops::TargetSm>, Shape, Shape>())
      .def_ro("name", &Metadata::name)
      .def_ro("supported_targets", &Metadata::supportedTargets, nb::rv_policy::copy)
      .def_ro("tile_shape", &Metadata::tileShape)
      .def_ro("cluster_shape", &Metadata::clusterShape);

  const nb::class_<Artifact> artifact(module, "CompiledArtifact");
  nb::class_<Operator>(module, "Operator")
      .def("__init__",
           [](Operator* self, const Metadata& metadata, nb::handle hooks) {
             new (self) Operator{std::make_shared<PythonOperator>(metadata, hooks), true};
           })
      .def_prop_ro("metadata", [](const Operator& self) { return self.chosen->metadata(); })
      .def("supports", &Operator::supports, nb::arg(), nb::arg().none())
      .def("compile", &Operator::compile, nb::arg(), nb::arg().none())
      .def("run", &Operator::run, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg())
      .def("workspace_size",
           [](const Operator& self, const Arguments& arguments) {
             return self.chosen->workspaceSize(*arguments);
           })
      .def("register", [](const Operator& self) { check(ops::registerOperator(self.chosen)); });

  module.def("unregister_operator", [](const std::string& name) { ops::unregisterOperator(name); });
  module.def("all_operators", [] {
    std::vector<Operator> wrapped;
    for (const auto& each : ops::allOperators()) wrapped.push_back({each});
    return wrapped;
  });
  module.def(
      "get_operators",
      [](nb::handle args, Target target) {
        const Request request(args, target);
        const DeviceScope scope(request.arguments().device());
        return namesOf(ops::getOperators(*request.arguments(), target));
      },
      nb::arg(), nb::arg().none());
}

}  // namespace cutec::python
