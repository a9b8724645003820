// The Operator API's library, as cutec.operators uses it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "runtime/operators/problem.h"
#include "runtime/operators/ranking.h"
#include "runtime/python/bindings.h"
#include "runtime/python/placement.h"

namespace cutec::python {
namespace {

using Integers = std::vector<int64_t>;
using Parameter = ops::EpilogueFunction::Parameter;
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

const ops::EpilogueFunction& parse(const std::string& source, const ops::Closure& closure) {
  const ops::EpilogueFunction* function = nullptr;
  check(unlocked([&] { return ops::EpilogueFunction::parse(source, closure, function); }));
  return *function;
}

// Those of its parameters that have this role, or all.
std::vector<std::string> namesOf(const ops::EpilogueFunction& function,
                                 bool Parameter::* role = nullptr) {
  std::vector<std::string> names;
  for (const Parameter& each : function.parameters)
    if (!role || each.*role) names.push_back(each.name);
  return names;
}

struct Epilogue {
  ops::EpilogueArguments arguments;
  nb::dict values;

  Epilogue(const std::string& source, const ops::Closure& closure, nb::dict keywords,
           const std::map<std::string, ops::Movement>& movements, bool roundsEachStep)
      : values(std::move(keywords)) {
    const ops::EpilogueFunction& function = parse(source, closure);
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
    check(ops::EpilogueArguments::make(function, std::move(given), arguments));
    arguments.roundsEachStep = roundsEachStep;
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
    for (const Use& use : uses_)
      placement.add(use.tensor, *use.address,
                    use.written ? Placement::Use::Written : Placement::Use::Read, use.name);
  }

  // Those of dense operands come first, in order.
  const Tensor& tensor(size_t index) const { return uses_.at(index).tensor; }

  std::array<int64_t, 4> problemSize() const {
    const auto [m, n, k, l] = dynamic_cast<const ops::GemmArguments&>(**this).problemSize();
    return {m, n, k, l};
  }

  // What an operator's metadata says of them: the epilogue's identity, whether they are grouped,
  // the accumulator, and then each matrix's type, order, alignment and scaling. Types are numbers.
  nb::object form() const {
    const auto* gemm = dynamic_cast<const ops::GemmArguments*>(arguments_.get());
    ops::Problem problem;
    if (!gemm || !ops::describeOperands(*gemm, problem)) return nb::none();
    const auto matrix = [](ops::MatrixForm form, ops::Scaling scaling = {}) {
      return nb::make_tuple(static_cast<int>(form.dtype), form.rowMajor, form.alignment,
                            scaling.rows, scaling.block, static_cast<int>(scaling.dtype),
                            static_cast<int>(scaling.swizzle));
    };
    const void* function = gemm->epilogue ? gemm->epilogue->function : nullptr;
    return nb::make_tuple(reinterpret_cast<uintptr_t>(function), problem.grouped,
                          static_cast<int>(problem.accumulator),
                          matrix(problem.a, problem.aScaling), matrix(problem.b, problem.bScaling),
                          matrix(problem.out));
  }

  // Calls an operator that is written in Python, on the tensors' device.
  nb::object lend(const nb::callable& work, bool runs) const {
    if (runs) {
      checkUnchanged();
      // It may write through an address, which nothing else would see.
      writes().announce();
    }
    const DeviceScope scope(device());
    return work();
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
    auto& [function, values, _] = arguments_->epilogue.emplace(epilogue.arguments);
    for (size_t i = 0; i < values.size(); ++i)
      if (auto* view = std::get_if<ops::TensorWrapper>(&values[i].value))
        set(*view, nb::cast<Tensor>(epilogue.values[values[i].name.c_str()]), values[i].name,
            function->parameters[i].isOutput);
  }

  std::unique_ptr<ops::RuntimeArguments> arguments_;
  std::vector<Use> uses_;
};

struct Artifact {
  ops::Artifact compiled;
  ops::TargetSm target;
};

// A built-in one.
struct Operator {
  std::shared_ptr<const ops::Operator> chosen;

  Artifact compile(const Arguments& arguments, Target target) const {
    const DeviceScope scope(arguments.device());
    if (!target) check(ops::TargetSm::ofDevice(nullptr, target.emplace()));
    Artifact artifact{.target = *target};
    check(unlocked([&] { return chosen->compile(*arguments, target, artifact.compiled); }));
    return artifact;
  }

  double measure(const Arguments& arguments) const {
    arguments.checkUnchanged();
    Placement placement;
    arguments.place(placement);
    const ops::RunOptions options{.stream = placement.chooseStream(nb::none())};
    double seconds = 0;
    placement.run([&] { return chosen->measure(*arguments, options, seconds); });
    return seconds;
  }

  void run(const Arguments& arguments, const Artifact* artifact, nb::handle stream,
           bool assumeSupportedArgs) const {
    ops::RunOptions options{.artifact = artifact ? artifact->compiled.get() : nullptr,
                            .assumeSupportedArgs = assumeSupportedArgs};
    arguments.checkUnchanged();
    Placement placement;
    arguments.place(placement);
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

// Their places in `all_operators`. Making a Python object for each would take longer than choosing.
nb::list findOperators(const Arguments& arguments, Target target) {
  const DeviceScope scope(arguments.device());
  if (ops::TargetSm device; !target && ops::TargetSm::ofDevice(nullptr, device)) target = device;
  nb::list found;
  for (const auto& [seconds, place] : ops::rankBuiltins(*arguments, target)) found.append(place);
  return found;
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
                    const std::map<std::string, ops::Movement>&, bool>())
      .def_prop_ro("names", [](const Epilogue& self) { return namesOf(*self.arguments.function); });
  module.def("epilogue_names", [](const std::string& source, const ops::Closure& closure) {
    const ops::EpilogueFunction& function = parse(source, closure);
    return nb::make_tuple(namesOf(function, &Parameter::isInput),
                          namesOf(function, &Parameter::isOutput));
  });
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
      .def("lend", &Arguments::lend)
      .def_prop_ro("form", &Arguments::form)
      .def_prop_ro("problem_size", &Arguments::problemSize);
}

}  // namespace

void bindOperators(nb::module_& module) {
  bindArguments(module);

  nb::class_<Artifact>(module, "Artifact").def_ro("target", &Artifact::target);
  nb::class_<Operator>(module, "Operator")
      .def_prop_ro("name", [](const Operator& self) { return self.chosen->metadata().name; })
      .def_prop_ro("targets",
                   [](const Operator& self) { return self.chosen->metadata().supportedTargets; })
      .def_prop_ro("tile", [](const Operator& self) { return self.chosen->metadata().tileShape; })
      .def_prop_ro("cluster",
                   [](const Operator& self) { return self.chosen->metadata().clusterShape; })
      .def_prop_ro(
          "fallback_cluster",
          [](const Operator& self) { return self.chosen->metadata().fallbackClusterShape; })
      .def_prop_ro(
          "is_dynamic",
          [](const Operator& self) { return self.chosen->metadata().takesTilesDynamically; })
      .def(
          "supports",
          [](const Operator& self, const Arguments& arguments, Target target) {
            return exceptionOf(self.chosen->supports(*arguments, target));
          },
          nb::arg(), nb::arg().none())
      .def(
          "cost",
          [](const Operator& self, const Arguments& arguments, Target target) {
            return self.chosen->cost(*arguments, target);
          },
          nb::arg(), nb::arg().none())
      .def("compile", &Operator::compile, nb::arg(), nb::arg().none())
      .def("measure", &Operator::measure)
      .def("run", &Operator::run, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());

  module.def("all_operators", [] {
    std::vector<Operator> wrapped;
    for (const auto& each : ops::allOperators()) wrapped.push_back({each});
    return wrapped;
  });
  module.def("get_operators", findOperators, nb::arg(), nb::arg().none());
}

}  // namespace cutec::python
