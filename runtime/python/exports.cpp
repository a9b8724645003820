// Shows Python a module's exports, and what they take.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "runtime/operators/cache.h"
#include "runtime/operators/compiler.h"
#include "runtime/python/bindings.h"
#include "runtime/python/function.h"
#include "runtime/python/placement.h"

namespace cutec::python {
namespace {

template <class Range>
nb::tuple toTuple(const Range& items) {
  nb::list list;
  for (const auto& item : items) list.append(nb::cast(item, nb::rv_policy::copy));
  return nb::tuple(list);
}

// Integers, and the text of the others.
nb::tuple sizes(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(numberOrText(text));
  return nb::tuple(list);
}

std::vector<uint32_t> strideOrder(const Parameter& parameter) {
  std::vector<uint32_t> order = parameter.strideOrder;
  while (order.size() < parameter.rank) order.push_back(parameter.rank - 1 - order.size());
  return order;
}

std::string describe(const Parameter& parameter) {
  std::string text = parameter.description;
  const auto choose = [&](const std::string& name) { text += (text.empty() ? "" : " | ") + name; };
  if (parameter.form == Parameter::Stream) return parameter.name + ": CUstream";
  if (parameter.form == Parameter::Struct) {
    for (const Parameter& field : parameter.fields)
      text += (text.empty() ? "" : ", ") + describe(field);
    return parameter.name + ": " + parameter.typeName + "(" + text + ")";
  }
  if (text.empty())
    for (const Enumerator& each : parameter.traits.enumerators) choose(each.name);
  if (text.empty()) text = info(parameter.element).name;
  if (parameter.form != Parameter::Scalar)
    text = (parameter.readOnly ? "In<" : "Out<") + text + ">";
  if (parameter.traits.optional) choose("None");
  return parameter.name + ": " + text;
}

void bindParameter(nb::module_& module) {
  using P = const Parameter&;
  static constexpr const char* kinds[] = {"scalar", "pointer", "tensor", "stream", "struct"};
  nb::class_<Parameter>(module, "Parameter")
      .def_ro("name", &Parameter::name)
      .def_ro("rank", &Parameter::rank)
      .def_ro("is_on_host", &Parameter::onHost)
      .def_prop_ro("kind", [](P x) { return kinds[static_cast<int>(x.form)]; })
      .def_prop_ro("dtypes",
                   [](P x) {
                     if (x.form == Parameter::Stream || x.form == Parameter::Struct)
                       return nb::tuple();
                     return x.traits.elements.empty() ? nb::make_tuple(DType(x.element))
                                                      : toTuple(x.traits.elements);
                   })
      .def_prop_ro("shape",
                   [](P x) {
                     return sizes(x.traits.shape.empty() ? std::vector<std::string>(x.rank, "?")
                                                         : x.traits.shape);
                   })
      .def_prop_ro("strides",
                   [](P x) {
                     return x.traits.strides.empty() ? nb::none()
                                                     : nb::object(sizes(x.traits.strides));
                   })
      .def_prop_ro("stride_order", [](P x) { return toTuple(strideOrder(x)); })
      .def_prop_ro("alignment", [](P x) { return x.traits.alignment; })
      .def_prop_ro("is_written",
                   [](P x) {
                     return !x.readOnly &&
                            (x.form == Parameter::Tensor || x.form == Parameter::Pointer);
                   })
      .def_prop_ro("is_workspace", [](P x) { return x.traits.role == ParameterTraits::Workspace; })
      .def_prop_ro("is_optional", [](P x) { return x.traits.optional; })
      .def_prop_ro("symbol", [](P x) { return x.traits.symbol; })
      .def_prop_ro("choices",
                   [](P x) {
                     std::vector<std::string> names;
                     for (const Enumerator& each : x.traits.enumerators) names.push_back(each.name);
                     return sizes(names);
                   })
      .def_prop_ro("fields", [](P x) { return toTuple(x.fields); })
      .def_prop_ro("has_default",
                   [](P x) { return !x.defaults.empty() || x.form == Parameter::Stream; })
      .def_prop_ro("default",
                   [](P x) {
                     std::span<const uint64_t> bits = x.defaults;
                     return bits.empty() ? nb::none() : valueOf(x, bits);
                   })
      .def("__repr__", describe);
}

void bindFunction(nb::module_& module) {
  using F = const Function&;
  nb::class_<Function>(module, "Function", callSlot<Function>())
      .def_prop_ro("name", &Function::name)
      .def_prop_ro("documentation", [](F x) { return x.module().documentation(x.entry()); })
      .def_prop_ro("parameters", [](F x) { return toTuple(x.parameters()); })
      .def_prop_ro("parameter_names",
                   [](F x) {
                     std::vector<std::string> names;
                     for (const Parameter& each : x.parameters()) names.push_back(each.name);
                     return names;
                   })
      .def_prop_ro("result",
                   [](F x) -> std::optional<Parameter> {
                     const std::span<const Parameter> results = x.module().results(x.entry());
                     if (results.empty()) return {};
                     return results[0];
                   })
      .def("_flattened", &Function::flattened)
      .def("__repr__", [](F x) {
        std::string text;
        for (const Parameter& each : x.parameters())
          text += (text.empty() ? "" : ", ") + describe(each);
        return x.name() + "(" + text + ")";
      });
}

std::vector<Function> loadFunctions(const nb::bytes& bytes) {
  const std::string_view text(bytes.c_str(), bytes.size());
  const auto module = keptModule(text);
  const std::string key = ops::digest(text);
  std::vector<Function> functions;
  functions.reserve(module->entryCount());
  for (size_t entry = 0; entry < module->entryCount(); ++entry)
    functions.emplace_back(module, key, entry);
  return functions;
}

}  // namespace

void bindExports(nb::module_& module) {
  bindParameter(module);
  bindFunction(module);
  module.def("load_module", loadFunctions);
  module.def("compile_file", [](const std::string& path, ops::TargetSm target,
                                std::vector<std::string> includeDirectories,
                                std::map<std::string, std::string> defines, bool lineInfo) {
    const ops::CompileOptions options{target, std::move(includeDirectories), std::move(defines),
                                      lineInfo, isSimulating()};
    std::string bytes;
    check(unlocked([&] { return ops::compileFile(path, options, bytes); }));
    return nb::bytes(bytes.data(), bytes.size());
  });
}

}  // namespace cutec::python
