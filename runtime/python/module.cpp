// The extension module, with the types that exports and operators share.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "runtime/operators/compiler.h"
#include "runtime/operators/target.h"
#include "runtime/python/bindings.h"
#include "runtime/python/placement.h"

namespace cutec::python {
namespace {

using Integers = std::vector<int64_t>;

nb::tuple modes(const Tensor& tensor, const int64_t* values) {
  return nb::tuple(nb::cast(Integers(values, values + tensor.view.rank)));
}

// It equals CuTe DSL's class of its name, too.
bool isSameType(DType type, nb::handle other) {
  if (nb::isinstance<DType>(other)) return type == nb::cast<DType>(other);
  return other.is_type() && nb::hasattr(other, "width") &&
         other.attr("__name__").equal(nb::str(info(type).name));
}

void bindTensors(nb::module_& module) {
  nb::enum_<DType> numeric(module, "Numeric");
  for (size_t type = 0; type < std::size(dtypeInfos); ++type)
    numeric.value(dtypeInfos[type].name, static_cast<DType>(type));
  numeric
      .def_prop_ro("width", [](DType type) { return type == DType::Bool ? 1 : elementBits(type); })
      .def_prop_ro("is_integer", [](DType type) { return isInteger(widened(type)); })
      .def_prop_ro("is_float", [](DType type) { return isFloat(widened(type)); })
      .def("__eq__", isSameType, nb::arg().none());
  module.def("parse_numeric", [](const std::string& name) {
    DType type{};
    check(ops::parseNumeric(name, type));
    return type;
  });

  nb::class_<Tensor>(module, "Tensor")
      .def(
          "__init__",
          [](Tensor* self, nb::handle source, std::optional<DType> type) {
            Tensor tensor = Tensor::borrow(source);
            if (type) tensor.retype(*type);
            new (self) Tensor(std::move(tensor));
          },
          nb::arg().none(), nb::arg().none())
      .def_static("without_data",
                  [](const Integers& shape, const Integers& strides, DType type, bool packed) {
                    Tensor tensor;
                    check(ops::TensorWrapper::make(0, type, shape, strides, tensor.view, packed));
                    tensor.view.hasData = false;
                    return tensor;
                  })
      .def_static("_is_fake", &Tensor::isFake, nb::arg().none())
      .def_prop_ro("shape", [](const Tensor& x) { return modes(x, x.view.shape.data()); })
      .def_prop_ro("stride", [](const Tensor& x) { return modes(x, x.view.strides.data()); })
      .def_prop_ro("dtype", [](const Tensor& x) { return x.view.dtype; })
      .def_prop_ro("data_ptr",
                   [](const Tensor& x) {
                     x.checkUnchanged("tensor");
                     return x.view.address;
                   })
      .def("numel", [](const Tensor& x) { return x.view.numel(); });
}

void bindTargets(nb::module_& module) {
  using ops::TargetSm;
  using Portability = ops::ArchPortability;
  nb::enum_<Portability>(module, "ArchPortability")
      .value("Portable", Portability::Portable)
      .value("FamilyPortable", Portability::FamilyPortable)
      .value("ArchConditional", Portability::ArchConditional);
  nb::class_<TargetSm>(module, "TargetSm")
      .def("__init__",
           [](TargetSm* self, const std::string& text) {
             check(TargetSm::parse(text, *new (self) TargetSm));
           })
      .def_ro("portability", &TargetSm::portability)
      .def_static("of_device",
                  [] {
                    TargetSm target;
                    check(TargetSm::ofDevice(nullptr, target));
                    return target;
                  })
      .def_ro("cc", &TargetSm::cc)
      .def("is_portable_to", &TargetSm::isPortableTo)
      .def("__eq__", &TargetSm::operator==, nb::is_operator())
      .def("__hash__", [](TargetSm target) { return target.cc; })
      .def("__str__", [](TargetSm target) { return toString(target); })
      .def("__repr__", [](TargetSm target) { return "TargetSm('" + toString(target) + "')"; });
  module.def("use_simulator", [](unsigned sm, unsigned multiprocessors, uint64_t seed,
                                 uint64_t schedules, bool keepGoing, bool strict) {
    useSimulator({.sm = sm,
                  .seed = seed,
                  .multiprocessors = multiprocessors,
                  .schedules = schedules,
                  .keepGoing = keepGoing,
                  .strict = strict});
  });
  module.def("mark_unwritten", [](nb::handle tensor, bool isMarked) {
    markUnwritten(Tensor::borrow(tensor), isMarked);
  });
  module.def("is_simulating", isSimulating);
}

void showMessages(const ops::CompilerMessages& messages) {
  const nb::gil_scoped_acquire lock;
  nb::module_::import_("cutec._loading")
      .attr("show_messages")(toText(messages.printed), toText(messages.warnings));
}

}  // namespace
}  // namespace cutec::python

NB_MODULE(_native, module) {
  using namespace cutec::python;
  // Frameworks keep objects of ours alive at exit, which is no leak.
  nb::set_leak_warnings(false);
  bindTensors(module);
  bindTargets(module);
  module.def("use_tvm_ffi", [] { return globalOptions().useTvmFfi(); });
  module.def("set_use_tvm_ffi", [](bool value, bool installed) {
    globalOptions().setTvmFfiInstalled(installed);
    check(globalOptions().setUseTvmFfi(value));
  });
  module.def("read_options", readOptions);
  module.def("read_boolean", [](const char* variable) {
    std::optional<bool> value;
    check(cutec::ops::readBoolean(variable, value));
    return value;
  });
  module.def("set_default_compiler", cutec::ops::setDefaultCompiler);
  cutec::ops::setMessageHandler(showMessages);
  bindCompiledTexts(module);
  bindExports(module);
  bindLauncher(module);
  bindOperators(module);
  bindTiming(module);
  bindXla(module);
}
