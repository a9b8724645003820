#include <cutec/runtime.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include <map>
#include <set>

#include "codegen/host.h"
#include "codegen/host/lower.h"
#include "codegen/host/print_body.h"

namespace cutec::codegen {
namespace {

using ir::Parameter;
using Parameters = llvm::ArrayRef<Parameter>;

constexpr size_t lineWidth = 100;

std::vector<std::string> namesOf(Parameters parameters) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return names;
}

bool holdsOnlyScalars(const Parameter& parameter) {
  return parameter.form == Parameter::Scalar ||
         (parameter.form == Parameter::Struct && llvm::all_of(parameter.fields, holdsOnlyScalars));
}

// `head(a, b)`, with a line for each item if they do not fit on one.
std::string parameterList(const std::string& head, llvm::ArrayRef<std::string> items) {
  const std::string flat = head + '(' + llvm::join(items, ", ") + ')';
  return flat.size() + 2 <= lineWidth ? flat
                                      : head + "(\n    " + llvm::join(items, ",\n    ") + ')';
}

// What an entry's parameters come to in its body.
struct Unpacking {
  std::vector<std::string> leaves;
  std::vector<std::string> devices;
  std::string statements;
  std::string documentation;
};

class HeaderPrinter {
 public:
  HeaderPrinter(llvm::ArrayRef<TargetBuild> builds, const Sources& sources)
      : entries_(builds[0].entries), plan_(makePlan(builds, sources)) {}

  std::string print(llvm::StringRef fileStem) {
    std::vector<std::string> names;
    for (const ir::Function* entry : entries_) names.push_back(entry->name);
    names = noted(fileScope_.claimAll(names));
    for (const auto [entry, name] : llvm::zip_equal(entries_, names))
      for (const Parameter& parameter : entry->parameters) declareStructs(parameter, name);
    program_ = fileScope_.claim("cutecProgram");
    for (size_t i = 0; i < entries_.size(); ++i)
      printEntry(*entries_[i], plan_.entries[i], names[i]);

    return wrap(fileStem,
                fmt::format("{}{}// The rest is the implementation.\n\n"
                            "inline cutec::rt::Program& {}();\n\n{}{}",
                            structs_, declarations_, program_, definitions_, printProgram()));
  }

 private:
  struct Struct {
    std::string name;
    std::vector<std::string> fields;
  };

  // Any name with a capital could be a macro of some header that the user includes first.
  std::vector<std::string> noted(std::vector<std::string> names) {
    for (const std::string& name : names)
      if (llvm::any_of(name, llvm::isUpper)) possibleMacros_.insert(name);
    return names;
  }

  std::string typeOf(const Parameter& parameter) const {
    const std::string element =
        std::string(parameter.readOnly ? "const " : "") + info(parameter.element).cppName;
    switch (parameter.form) {
      case Parameter::Scalar: return info(parameter.element).cppName;
      case Parameter::Pointer: return fmt::format("cutec::DevicePointer<{}>", element);
      case Parameter::Tensor:
        return fmt::format("cutec::TensorView<{}, {}>", element, parameter.rank);
      case Parameter::Stream: return "CUstream";
      case Parameter::Struct: break;
    }
    return structOf_.at(&parameter)->name;
  }

  // A type with no name of its own takes the name of its first use. Parameters whose types have
  // the same name and fields share one struct.
  void declareStructs(const Parameter& parameter, const std::string& owner) {
    if (parameter.form != Parameter::Struct) return;
    const std::string name =
        parameter.typeName.empty() ? owner + '_' + parameter.name : parameter.typeName;
    // Views and pointers must stay aligned.
    const bool packed = parameter.packed && holdsOnlyScalars(parameter);
    std::vector<std::string> key = {parameter.typeName, packed ? "packed" : ""};
    for (const Parameter& field : parameter.fields) {
      declareStructs(field, name);
      key.insert(key.end(), {typeOf(field), field.name});
    }

    const auto [found, isNew] = structsByKey_.try_emplace(std::move(key));
    Struct& type = found->second;
    structOf_[&parameter] = &type;
    if (!isNew) return;
    type.name = noted({fileScope_.claim(name)})[0];
    type.fields = noted(NameScope().claimAll(namesOf(parameter.fields)));
    if (packed) structs_ += "#pragma pack(push, 1)\n";
    structs_ += fmt::format("struct {} {{\n", type.name);
    for (const auto [field, fieldName] : llvm::zip_equal(parameter.fields, type.fields))
      structs_ += fmt::format("  {};\n", declaration(field, fieldName));
    structs_ += packed ? "};\n#pragma pack(pop)\n\n" : "};\n\n";
  }

  // With `struct`, a type is found even where a field or parameter has its name.
  std::string declaration(const Parameter& parameter, const std::string& name) const {
    const char* keyword = parameter.form == Parameter::Struct ? "struct " : "";
    return keyword + typeOf(parameter) + ' ' + name;
  }

  // `path` is how messages name the parameter, and `value` is how C++ does.
  void unpack(const Parameter& parameter, const std::string& path, const std::string& value,
              Unpacking& result) const {
    if (!parameter.description.empty())
      result.documentation += fmt::format("\n{}: {}", value, parameter.description);
    switch (parameter.form) {
      case Parameter::Scalar: result.leaves.push_back(value); break;
      case Parameter::Pointer: result.leaves.push_back(value + ".address"); break;
      case Parameter::Stream:
        result.leaves.push_back("cutec::bitcast<uint64_t>(" + value + ')');
        break;
      case Parameter::Tensor: unpackTensor(parameter, path, value, result); break;
      case Parameter::Struct:
        for (const auto [field, name] :
             llvm::zip_equal(parameter.fields, structOf_.at(&parameter)->fields))
          unpack(field, path + '.' + field.name, value + '.' + name, result);
    }
  }

  static void unpackTensor(const Parameter& tensor, const std::string& path,
                           const std::string& value, Unpacking& result) {
    result.devices.push_back(fmt::format("{}, {}.device", stringArgument(path), value));
    result.leaves.push_back(value + ".data.address");
    for (const char* member : {"shape", "strides"})
      for (uint32_t mode = 0; mode < tensor.rank; ++mode)
        result.leaves.push_back(fmt::format("{}.{}[{}]", value, member, mode));
    std::vector<std::string> order;
    for (uint32_t i = 0; i < tensor.rank; ++i)
      order.push_back(
          std::to_string(tensor.strideOrder.empty() ? tensor.rank - 1 - i : tensor.strideOrder[i]));
    result.statements += fmt::format("  CUTEC_TRY({}.resolve({}, {{{}}}));\n", value,
                                     stringArgument(path), llvm::join(order, ", "));
  }

  void printEntry(const ir::Function& function, const plan::Entry& entry, const std::string& name) {
    const Parameters parameters = function.parameters;
    NameScope reserved;
    reserved.claim(program_);
    NameScope scope(&reserved);
    const std::vector<std::string> names = noted(scope.claimAll(namesOf(parameters)));

    Unpacking unpacking;
    std::vector<std::string> declared;
    std::vector<std::string> defined;
    for (const auto [parameter, value] : llvm::zip_equal(parameters, names)) {
      unpack(parameter, parameter.name, value, unpacking);
      declared.push_back(declaration(parameter, value));
      const bool isUsed = parameter.form == Parameter::Tensor;
      defined.push_back((isUsed ? "" : "[[maybe_unused]] ") + declared.back());
    }
    if (!parameters.empty() && parameters.back().form == Parameter::Stream)
      declared.back() += " = nullptr";

    const std::string documentation =
        trimDocstring(function.documentation) + '\n' + unpacking.documentation;
    if (const llvm::StringRef text = llvm::StringRef(documentation).trim(); !text.empty())
      declarations_ += comment("///", text);
    const std::string head = "inline cutec::Status " + name;
    declarations_ += parameterList(head, declared) + ";\n\n";
    definitions_ += fmt::format(
        "{} {{\n{}{}}}\n\n", parameterList(head, defined), unpacking.statements,
        printBody(plan_, entry, unpacking.leaves, unpacking.devices, program_ + "()", scope));
  }

  std::string printProgram() const {
    std::string code;
    std::string images;
    for (const plan::Image& image : plan_.images) {
      const auto embed = [&](const char* kind, const std::string& bytes) -> std::string {
        if (bytes.empty()) return "nullptr";
        const std::string name = kind + targetName(image);
        code += fmt::format("  alignas(16) static constexpr char {}[] =\n{};\n", name,
                            stringLiteral(bytes, 4000, "\n"));
        return name;
      };
      const std::string cubin = embed("cubin_", image.cubin);
      const std::string ptx = embed("ptx_", image.ptx);
      images += fmt::format("      {{{}, {}, {}, {}}},\n", image.sm,
                            image.suffix ? fmt::format("'{:c}'", image.suffix) : "0", cubin, ptx);
    }
    std::string kernels;
    for (const std::string& name : plan_.kernels) kernels += stringLiteral(name) + ", ";
    return fmt::format(R"(inline cutec::rt::Program& {}() {{
{}  static constexpr cutec::rt::Image images[] = {{
{}  }};
  static constexpr const char* kernels[] = {{{}nullptr}};
  static cutec::rt::Program program(images, {}, kernels, {});
  return program;
}}
)",
                       program_, code, images, kernels, plan_.images.size(), plan_.kernels.size());
  }

  std::string wrap(llvm::StringRef fileStem, const std::string& contents) {
    const std::string name = noted({namespaceName(fileStem)})[0];
    const uint64_t hash = llvm::xxh3_64bits(contents);
    std::vector<std::string> targets;
    for (const plan::Image& image : plan_.images) targets.push_back(targetName(image));
    std::string hide;
    std::string restore;
    for (const std::string& macro : possibleMacros_) {
      hide += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", macro);
      restore += fmt::format("#pragma pop_macro(\"{}\")\n", macro);
    }
    return comment("//", fmt::format("Generated by cutec from {}.cute for {}. Do not edit.",
                                     fileStem.str(), llvm::join(targets, ", "))) +
           fmt::format(R"(#ifndef CUTEC_{1:016x}_{0}
#define CUTEC_{1:016x}_{0}

#include <cutec/runtime.h>

static_assert(cutec::rt::version == {2}, "this header came from another version of cutec");
{3}
namespace {0} {{
// Named after its contents, so that the linker never mixes two files of the same name.
inline namespace cutec_{1:016x} {{

{4}
}}  // namespace cutec_{1:016x}
}}  // namespace {0}
{5}
#endif
)",
                       name, hash, rt::version, hide, contents, restore);
  }

  llvm::ArrayRef<const ir::Function*> entries_;
  plan::Plan plan_;
  NameScope fileScope_;
  std::string program_;
  std::map<std::vector<std::string>, Struct> structsByKey_;
  std::map<const Parameter*, const Struct*> structOf_;
  std::set<std::string> possibleMacros_;
  std::string structs_;
  std::string declarations_;
  std::string definitions_;
};

}  // namespace

std::string printHeader(llvm::StringRef fileStem, llvm::ArrayRef<TargetBuild> builds,
                        const Sources& sources) {
  return HeaderPrinter(builds, sources).print(fileStem);
}

}  // namespace cutec::codegen
