#include <cutec/runtime.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include <map>
#include <set>

#include "codegen/host.h"
#include "codegen/host/make_plan.h"
#include "codegen/host/print_body.h"

namespace cutec::codegen {
namespace {

using plan::Parameter;
using Parameters = llvm::ArrayRef<Parameter>;

constexpr size_t lineWidth = 100;

std::vector<std::string> namesOf(Parameters parameters) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return names;
}

bool isEnumeration(const Parameter& parameter) { return !parameter.traits.enumerators.empty(); }

bool holdsOnlyScalars(const Parameter& parameter) {
  return (parameter.form == Parameter::Scalar && !parameter.traits.optional) ||
         (parameter.form == Parameter::Struct && llvm::all_of(parameter.fields, holdsOnlyScalars));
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
std::string streamShortcuts(const std::string& space, const std::string& returned,
                            const std::string& function, llvm::ArrayRef<std::string> declared,
                            llvm::ArrayRef<std::string> names, llvm::ArrayRef<std::string> defaults,
                            const std::string& type) {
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
        type, parameterList(returned + ' ' + function, taken), function, llvm::join(passed, ", "),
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
struct Unpacking : Surroundings {
  std::string statements;
  std::string documentation;
};

// The plan's kernels, as the function `name`.
std::string printProgram(const plan::Plan& plan, const std::string& name) {
  std::string code;
  const auto embed = [&](const auto& owner, const std::string& suffix) {
    const auto one = [&](const char* kind, const std::string& bytes) -> std::string {
      if (bytes.empty()) return "nullptr";
      code += fmt::format("  alignas(16) static constexpr char {}{}[] =\n{};\n", kind, suffix,
                          stringLiteral(bytes, 4000, "\n"));
      return kind + suffix;
    };
    const std::string cubin = one("cubin_", owner.cubin);
    return cubin + ", " + one("ptx_", owner.ptx);
  };
  std::string images;
  for (const plan::Image& image : plan.images)
    images += fmt::format("      {{{}, {}, {}}},\n", image.sm,
                          image.suffix ? fmt::format("'{:c}'", image.suffix) : "0",
                          embed(image, targetName(image)));
  std::string parts;
  for (const auto [index, part] : llvm::enumerate(plan.parts))
    parts += fmt::format("      {{{}, {}, {}}},\n", part.firstKernel, part.kernelCount,
                         embed(part, std::to_string(index)));
  if (!parts.empty()) code += "  static constexpr cutec::rt::Part parts[] = {\n" + parts + "  };\n";
  std::string kernels;
  for (const std::string& kernel : plan.kernels) kernels += stringLiteral(kernel) + ", ";
  return fmt::format(R"(inline cutec::rt::Program& {}() {{
{}  static constexpr cutec::rt::Image images[] = {{
{}  }};
  static constexpr const char* kernels[] = {{{}nullptr}};
  static cutec::rt::Program program(images, {}, kernels, {}{});
  return program;
}}
)",
                     name, code, images, kernels, plan.images.size(), plan.kernels.size(),
                     parts.empty() ? "" : fmt::format(", parts, {}", plan.parts.size()));
}

class HeaderPrinter {
 public:
  HeaderPrinter(plan::Plan plan, llvm::StringRef fileStem, bool isSplit)
      : plan_(std::move(plan)), fileStem_(fileStem), isSplit_(isSplit) {
    namespace_ = noted({namespaceName(fileStem)})[0];
    std::vector<std::string> names;
    for (const plan::Entry& entry : plan_.entries) names.push_back(entry.name);
    names = noted(fileScope_.claimAll(names));
    for (const auto [entry, name] : llvm::zip_equal(plan_.entries, names)) {
      for (const Parameter& parameter : entry.parameters) declareTypes(parameter, name);
      for (const Parameter& result : entry.results) declareTypes(result, name);
    }
    program_ = fileScope_.claim("cutecProgram");
    for (const auto [entry, name] : llvm::zip_equal(plan_.entries, names)) printEntry(entry, name);
    definitions_ = fmt::format("inline cutec::rt::Program& {}();\n\n{}{}", program_, definitions_,
                               printProgram(plan_, program_));
    hash_ = llvm::xxh3_64bits(types_ + declarations_ + definitions_);
  }

  std::string header() const {
    std::set<std::string> includes;
    for (const plan::Entry& entry : plan_.entries) findIncludes(entry.body, includes);
    const std::string rest =
        isSplit_ ? "" : "// The rest is the implementation.\n\n" + definitions_;
    return notice() + fmt::format(R"(#ifndef CUTEC_{1:016x}_{0}
#define CUTEC_{1:016x}_{0}

#include <cutec/runtime.h>
{4}
static_assert(cutec::rt::version == {2}, "this header came from another version of cutec");
{3}
#endif
)",
                                  namespace_, hash_, rt::version,
                                  inNamespace(types_ + declarations_ + rest),
                                  llvm::join(includes, ""));
  }

  // It repeats the header, whose name an #include may be unable to spell.
  std::string source() const { return header() + inNamespace(definitions_); }

 private:
  // A struct or an enumeration.
  struct Type {
    std::string name;
    std::vector<std::string> members;
  };

  // Any name with a capital could be a macro of some header that the user includes first.
  std::vector<std::string> noted(std::vector<std::string> names) {
    for (const std::string& name : names)
      if (llvm::any_of(name, llvm::isUpper)) possibleMacros_.insert(name);
    return names;
  }

  // Leaving aside whether it is optional.
  std::string valueTypeOf(const Parameter& parameter) const {
    const bool isAny = !parameter.traits.elements.empty();
    const std::string element = std::string(parameter.readOnly ? "const " : "") +
                                (isAny ? "void" : info(parameter.element).cppName);
    switch (parameter.form) {
      case Parameter::Scalar:
        if (isEnumeration(parameter)) break;
        return info(parameter.element).cppName;
      case Parameter::Pointer:
        return fmt::format("cutec::{}Pointer<{}>", parameter.onHost ? "Host" : "Device", element);
      case Parameter::Tensor:
        return fmt::format("cutec::{}TensorView<{}, {}>",
                           parameter.onHost ? "Host"
                           : isAny          ? "Any"
                                            : "",
                           element, parameter.rank);
      case Parameter::Stream: return "CUstream";
      case Parameter::Struct: break;
    }
    // With a keyword, a type is found even where a field or parameter has its name.
    return (isEnumeration(parameter) ? "enum " : "struct ") + typeOf_.at(&parameter)->name;
  }

  std::string typeOf(const Parameter& parameter) const {
    if (!parameter.traits.optional) return valueTypeOf(parameter);
    return fmt::format("{}<{}>",
                       parameter.form == Parameter::Tensor ? "cutec::Optional" : "std::optional",
                       valueTypeOf(parameter));
  }

  // Takes the parameter's share of `bits`.
  std::string initialiser(const Parameter& parameter, llvm::ArrayRef<uint64_t>& bits) const {
    if (parameter.form == Parameter::Struct) {
      std::vector<std::string> fields;
      for (const Parameter& field : parameter.fields) fields.push_back(initialiser(field, bits));
      return '{' + llvm::join(fields, ", ") + '}';
    }
    const llvm::ArrayRef<uint64_t> own = bits.take_front(plan::leafCount({&parameter, 1}));
    bits = bits.drop_front(own.size());
    if (parameter.traits.optional && !own.back()) return "std::nullopt";
    if (isEnumeration(parameter)) {
      const Type& type = *typeOf_.at(&parameter);
      const auto& all = parameter.traits.enumerators;
      const auto found = std::ranges::find(all, static_cast<int64_t>(own[0]), &Enumerator::value);
      return type.name + "::" + type.members[found - all.begin()];
    }
    if (parameter.form == Parameter::Scalar)
      return literal({.type = parameter.element, .isConstant = true, .bits = own[0]});
    return own[0] ? fmt::format("cutec::bitcast<CUstream>(uint64_t{{{}}})", own[0]) : "nullptr";
  }

  // Empty if it has none.
  std::string defaultOf(const Parameter& parameter) const {
    llvm::ArrayRef<uint64_t> bits = parameter.defaults;
    return bits.empty() ? "" : initialiser(parameter, bits);
  }

  // The default arguments of the last parameters, for as many as have one. Any stream has.
  std::vector<std::string> trailingDefaults(Parameters parameters) const {
    std::vector<std::string> defaults;
    for (const Parameter& parameter : llvm::reverse(parameters)) {
      if (parameter.defaults.empty() && parameter.form != Parameter::Stream) break;
      defaults.insert(defaults.begin(),
                      parameter.defaults.empty() ? "nullptr" : defaultOf(parameter));
    }
    return defaults;
  }

  // A type with no name of its own takes the name of its first use. Parameters whose types have
  // the same name and members share one.
  void declareTypes(const Parameter& parameter, const std::string& owner) {
    if (parameter.form != Parameter::Struct && !isEnumeration(parameter)) return;
    const std::string name =
        parameter.typeName.empty() ? owner + '_' + parameter.name : parameter.typeName;
    // Views and pointers must stay aligned.
    const bool packed = parameter.packed && holdsOnlyScalars(parameter);
    std::vector<std::string> key = {parameter.typeName, packed ? "packed" : ""};
    std::vector<std::string> members = namesOf(parameter.fields);
    for (const Parameter& field : parameter.fields) {
      declareTypes(field, name);
      key.insert(key.end(), {typeOf(field), field.name, defaultOf(field)});
    }
    for (const Enumerator& each : parameter.traits.enumerators) {
      key.insert(key.end(), {name, each.name, std::to_string(each.value)});
      members.push_back(each.name);
    }

    const auto [found, isNew] = typesByKey_.try_emplace(std::move(key));
    Type& type = found->second;
    typeOf_[&parameter] = &type;
    if (!isNew) return;
    type.name = noted({fileScope_.claim(name)})[0];
    type.members = noted(NameScope().claimAll(members));
    if (packed) types_ += "#pragma pack(push, 1)\n";
    types_ += isEnumeration(parameter) ? fmt::format("enum class {} : {} {{\n", type.name,
                                                     info(parameter.element).cppName)
                                       : fmt::format("struct {} {{\n", type.name);
    for (const auto [each, member] : llvm::zip(parameter.traits.enumerators, type.members))
      types_ += fmt::format("  {} = {},\n", member, each.value);
    for (const auto [field, member] : llvm::zip(parameter.fields, type.members))
      types_ += fmt::format("  {} {}{}{};\n", typeOf(field), member,
                            field.defaults.empty() ? "" : " = ", defaultOf(field));
    types_ += packed ? "};\n#pragma pack(pop)\n\n" : "};\n\n";
  }

  static std::string scalarLeaf(const Parameter& scalar, const std::string& value) {
    const char* type = info(scalar.element).cppName;
    std::string leaf = scalar.traits.optional ? '*' + value : value;
    if (isEnumeration(scalar)) leaf = fmt::format("static_cast<{}>({})", type, leaf);
    return scalar.traits.optional ? fmt::format("({} ? {} : {}{{}})", value, leaf, type) : leaf;
  }

  // `path` is how messages name the parameter, and `value` is how C++ does.
  void unpack(const Parameter& parameter, const std::string& path, const std::string& value,
              Unpacking& result) const {
    if (!parameter.description.empty())
      result.documentation += fmt::format("\n{}: {}", value, parameter.description);
    switch (parameter.form) {
      case Parameter::Scalar: result.leaves.push_back(scalarLeaf(parameter, value)); break;
      case Parameter::Pointer: result.leaves.push_back(value + ".address"); break;
      case Parameter::Stream:
        result.leaves.push_back("cutec::bitcast<uint64_t>(" + value + ')');
        break;
      case Parameter::Tensor: unpackTensor(parameter, path, value, result); break;
      case Parameter::Struct:
        for (const auto [field, name] :
             llvm::zip_equal(parameter.fields, typeOf_.at(&parameter)->members))
          unpack(field, path + '.' + field.name, value + '.' + name, result);
    }
    if (parameter.traits.optional) result.leaves.push_back(value + ".has_value()");
  }

  static void unpackTensor(const Parameter& tensor, const std::string& path,
                           const std::string& value, Unpacking& result) {
    result.devices.push_back(fmt::format("{}, {}.device", stringArgument(path), value));
    result.leaves.push_back(value + ".data.address");
    for (const char* member : {"shape", "strides"})
      for (uint32_t mode = 0; mode < tensor.rank; ++mode)
        result.leaves.push_back(fmt::format("{}.{}[{}]", value, member, mode));
    if (!tensor.traits.elements.empty())
      result.leaves.push_back(fmt::format("static_cast<uint8_t>({}.dtype)", value));
    std::vector<std::string> order;
    for (uint32_t i = 0; i < tensor.rank; ++i)
      order.push_back(
          std::to_string(tensor.strideOrder.empty() ? tensor.rank - 1 - i : tensor.strideOrder[i]));
    result.statements += fmt::format("  CUTEC_TRY({}.resolve({}, {{{}}}));\n", value,
                                     stringArgument(path), llvm::join(order, ", "));
  }

  void printEntry(const plan::Entry& entry, const std::string& name) {
    const Parameters parameters = entry.parameters;
    NameScope reserved;
    reserved.claim(program_);
    NameScope scope(&reserved);
    const std::vector<std::string> names = noted(scope.claimAll(namesOf(parameters)));

    Unpacking unpacking;
    unpacking.program = program_ + "()";
    std::string returned = "cutec::Status", outcome = "{}";
    for (const Parameter& result : entry.results) {
      returned = "cutec::Result<" + typeOf(result) + '>';
      outcome = scope.claim("result");
      Unpacking places;
      unpack(result, "", outcome + ".value", places);
      unpacking.results = std::move(places.leaves);
      unpacking.statements = fmt::format("  {} {};\n", returned, outcome);
    }
    std::vector<std::string> declared;
    std::vector<std::string> defined;
    for (const auto [parameter, value] : llvm::zip_equal(parameters, names)) {
      unpack(parameter, parameter.name, value, unpacking);
      declared.push_back(typeOf(parameter) + ' ' + value);
      const bool isUsed = parameter.form == Parameter::Tensor;
      defined.push_back((isUsed ? "" : "[[maybe_unused]] ") + declared.back());
    }
    const std::vector<std::string> defaults = trailingDefaults(parameters);
    const std::string shortcuts =
        llvm::count_if(parameters, isStream) == 1 && isStream(parameters.back())
            ? streamShortcuts(namespace_, returned, name, declared, names, defaults,
                              NameScope(&scope).claim("cutecStream"))
            : "";
    for (const auto [text, value] : llvm::zip(llvm::reverse(declared), llvm::reverse(defaults)))
      text += " = " + value;

    const std::string documentation =
        trimDocstring(entry.documentation) + '\n' + unpacking.documentation;
    if (const llvm::StringRef text = llvm::StringRef(documentation).trim(); !text.empty())
      declarations_ += comment("///", text);
    const std::string head = (isSplit_ ? "" : "inline ") + returned + ' ' + name;
    declarations_ += parameterList(head, declared) + ";\n\n" + shortcuts;
    definitions_ +=
        fmt::format("{} {{\n{}{}  return {};\n}}\n\n", parameterList(head, defined),
                    unpacking.statements, printBody(plan_, entry, unpacking, scope), outcome);
  }

  std::string notice() const {
    std::vector<std::string> targets;
    for (const plan::Image& image : plan_.images) targets.push_back(targetName(image));
    return comment("//", fmt::format("Generated by cutec from {}.cute for {}. Do not edit.",
                                     fileStem_.str(), llvm::join(targets, ", ")));
  }

  std::string inNamespace(const std::string& contents) const {
    std::string hide;
    std::string restore;
    for (const std::string& macro : possibleMacros_) {
      hide += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", macro);
      restore += fmt::format("#pragma pop_macro(\"{}\")\n", macro);
    }
    return fmt::format(R"({2}
namespace {0} {{
// Named after its contents, so that the linker never mixes two files of the same name.
inline namespace cutec_{1:016x} {{

{3}
}}  // namespace cutec_{1:016x}
}}  // namespace {0}
{4})",
                       namespace_, hash_, hide, contents, restore);
  }

  plan::Plan plan_;
  llvm::StringRef fileStem_;
  bool isSplit_;
  NameScope fileScope_;
  std::string namespace_;
  std::string program_;
  std::map<std::vector<std::string>, Type> typesByKey_;
  std::map<const Parameter*, const Type*> typeOf_;
  std::set<std::string> possibleMacros_;
  std::string types_;
  std::string declarations_;
  std::string definitions_;
  uint64_t hash_ = 0;
};

}  // namespace

std::string printHeader(llvm::StringRef fileStem, llvm::ArrayRef<TargetBuild> builds,
                        const Sources& sources, std::string* source) {
  const HeaderPrinter printer(makePlan(builds, sources), fileStem, source != nullptr);
  if (source) *source = printer.source();
  return printer.header();
}

}  // namespace cutec::codegen
