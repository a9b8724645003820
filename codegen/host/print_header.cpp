#include <cutec/runtime.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include <map>
#include <set>

#include "codegen/host.h"
#include "codegen/host/lower.h"
#include "codegen/host/print_body.h"
#include "sema/ir/host_tensors.h"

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

// Takes the parameter's share of `bits`.
std::string initialiser(const Parameter& parameter, llvm::ArrayRef<uint64_t>& bits) {
  if (parameter.form == Parameter::Struct) {
    std::vector<std::string> fields;
    for (const Parameter& field : parameter.fields) fields.push_back(initialiser(field, bits));
    return '{' + llvm::join(fields, ", ") + '}';
  }
  const uint64_t own = bits.consume_front();
  if (parameter.form == Parameter::Scalar)
    return literal({.type = parameter.element, .isConstant = true, .bits = own});
  return own ? fmt::format("cutec::bitcast<CUstream>(uint64_t{{{}}})", own) : "nullptr";
}

// Empty if it has none.
std::string defaultOf(const Parameter& parameter) {
  llvm::ArrayRef<uint64_t> bits = parameter.defaults;
  return bits.empty() ? "" : initialiser(parameter, bits);
}

// The default arguments of the last parameters, for as many as have one. Any stream has.
std::vector<std::string> trailingDefaults(Parameters parameters) {
  std::vector<std::string> defaults;
  for (const Parameter& parameter : llvm::reverse(parameters)) {
    if (parameter.defaults.empty() && parameter.form != Parameter::Stream) break;
    defaults.insert(defaults.begin(),
                    parameter.defaults.empty() ? "nullptr" : defaultOf(parameter));
  }
  return defaults;
}

// `head(a, b)`, with a line for each item if they do not fit on one.
std::string parameterList(const std::string& head, llvm::ArrayRef<std::string> items) {
  const std::string flat = head + '(' + llvm::join(items, ", ") + ')';
  return flat.size() + 2 <= lineWidth ? flat
                                      : head + "(\n    " + llvm::join(items, ",\n    ") + ')';
}

bool isStream(const Parameter& parameter) { return parameter.form == Parameter::Stream; }

// Overloads that take the last parameter, a stream, straight after the arguments that are given.
// Without them, a stream in the place of a `bool` would convert to `true`. They are templates so
// that they do not take a 0.
std::string streamShortcuts(const std::string& space, const std::string& function,
                            llvm::ArrayRef<std::string> declared, llvm::ArrayRef<std::string> names,
                            llvm::ArrayRef<std::string> defaults, const std::string& type) {
  std::string text;
  const size_t last = declared.size() - 1;
  for (size_t given = declared.size() - defaults.size(); given < last; ++given) {
    std::vector<std::string> taken = declared.take_front(given), passed = names.take_front(given);
    taken.push_back(type + ' ' + names.back());
    llvm::append_range(passed, defaults.drop_back().take_back(last - given));
    passed.push_back(names.back());
    text += fmt::format(
        "template <class {0}, std::enable_if_t<std::is_same_v<{0}, CUstream>, int> = 0>\n"
        "{1} {{\n  return ::{4}::{2}({3});\n}}\n\n",
        type, parameterList("cutec::Status " + function, taken), function, llvm::join(passed, ", "),
        space);
  }
  return text;
}

// The parts of the runtime that only some headers need.
void findIncludes(const plan::Block& block, std::set<std::string>& lines) {
  for (const plan::Instruction& instruction : block.instructions) {
    if (instruction.opcode == plan::Opcode::Expose)
      lines.insert("#include <cutec/host_memory.h>\n");
    if (instruction.opcode == plan::Opcode::EndTrace) lines.insert("#include <cutec/timeline.h>\n");
    for (const plan::Block& inner : instruction.blocks) findIncludes(inner, lines);
  }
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
      : entries_(builds[0].entries), plan_(makePlan(builds, sources)) {
    for (const ir::Function* entry : entries_) onHost_.insert_range(ir::hostAddresses(*entry));
  }

  std::string print(llvm::StringRef fileStem) {
    namespace_ = noted({namespaceName(fileStem)})[0];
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
    const bool isOnHost = !parameter.leaves.empty() && onHost_.contains(parameter.leaves[0]);
    switch (parameter.form) {
      case Parameter::Scalar: return info(parameter.element).cppName;
      case Parameter::Pointer:
        return fmt::format("cutec::{}Pointer<{}>", isOnHost ? "Host" : "Device", element);
      case Parameter::Tensor:
        return fmt::format("cutec::{}TensorView<{}, {}>", isOnHost ? "Host" : "", element,
                           parameter.rank);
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
      key.insert(key.end(), {typeOf(field), field.name, defaultOf(field)});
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
      structs_ += fmt::format("  {}{}{};\n", declaration(field, fieldName),
                              field.defaults.empty() ? "" : " = ", defaultOf(field));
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
    const std::vector<std::string> defaults = trailingDefaults(parameters);
    const std::string shortcuts =
        llvm::count_if(parameters, isStream) == 1 && isStream(parameters.back())
            ? streamShortcuts(namespace_, name, declared, names, defaults,
                              NameScope(&scope).claim("cutecStream"))
            : "";
    for (const auto [text, value] : llvm::zip(llvm::reverse(declared), llvm::reverse(defaults)))
      text += " = " + value;

    const std::string documentation =
        trimDocstring(function.documentation) + '\n' + unpacking.documentation;
    if (const llvm::StringRef text = llvm::StringRef(documentation).trim(); !text.empty())
      declarations_ += comment("///", text);
    const std::string head = "inline cutec::Status " + name;
    declarations_ += parameterList(head, declared) + ";\n\n" + shortcuts;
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
    const uint64_t hash = llvm::xxh3_64bits(contents);
    std::vector<std::string> targets;
    for (const plan::Image& image : plan_.images) targets.push_back(targetName(image));
    std::set<std::string> includes;
    for (const plan::Entry& entry : plan_.entries) findIncludes(entry.body, includes);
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
{6}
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
                       namespace_, hash, rt::version, hide, contents, restore,
                       llvm::join(includes, ""));
  }

  llvm::ArrayRef<const ir::Function*> entries_;
  plan::Plan plan_;
  llvm::DenseSet<const ir::Value*> onHost_;
  NameScope fileScope_;
  std::string namespace_;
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
