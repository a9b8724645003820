// Joins the targets' entries into one plan.
#include "codegen/host/make_plan.h"

#include <cutec/status.h>
#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>

#include "codegen/host/lower.h"
#include "codegen/host/written.h"
#include "runtime/plan/encoding.h"
#include "sema/ir/host_tensors.h"

namespace cutec::codegen {
namespace {

using plan::Instruction;
using plan::Opcode;
using plan::Operand;

// Each entry by its name, with its function for each target, or null.
auto entriesOf(llvm::ArrayRef<TargetBuild> builds) {
  llvm::MapVector<llvm::StringRef, std::vector<const ir::Function*>> entries;
  for (const auto [target, build] : llvm::enumerate(builds))
    for (const ir::Function* entry : build.entries)
      entries.try_emplace(entry->name, builds.size()).first->second[target] = entry;
  return entries.takeVector();
}

std::vector<plan::Parameter> describe(llvm::ArrayRef<ir::Parameter> parameters) {
  std::vector<plan::Parameter> described;
  for (const ir::Parameter& each : parameters)
    described.push_back({each.form, each.name, each.element, each.rank, each.readOnly,
                         describe(each.fields), each.defaults, each.traits, each.strideOrder,
                         each.description, each.typeName, each.packed});
  return described;
}

// A target may allow types that another lacks.
void addElements(std::vector<plan::Parameter>& described,
                 llvm::ArrayRef<ir::Parameter> parameters) {
  for (const auto [result, each] : llvm::zip_equal(described, parameters)) {
    addElements(result.fields, each.fields);
    if (each.traits.elements.size() > result.traits.elements.size())
      result.description = each.description;
    for (const DType type : each.traits.elements)
      if (!llvm::is_contained(result.traits.elements, type)) result.traits.elements.push_back(type);
  }
}

// Whether any target's code, in the entry or one of its variants, has each leaf among `find`'s.
template <class Find>
std::vector<char> flagLeaves(llvm::ArrayRef<const ir::Function*> functions,
                             llvm::ArrayRef<TargetBuild> builds, const Find& find) {
  std::vector<char> flags;
  const auto add = [&](const ir::Function& function) {
    const llvm::DenseSet<const ir::Value*> found = find(function);
    flags.resize(function.body->arguments.size());
    for (const auto [flag, leaf] : llvm::zip_equal(flags, function.body->arguments))
      if (found.contains(leaf)) flag = 1;
  };
  for (const auto [function, build] : llvm::zip_equal(functions, builds)) {
    if (!function) continue;
    add(*function);
    for (const VariantBuild& variant :
         llvm::ArrayRef(build.variants).slice(function->firstVariant, function->variantCount))
      add(*variant.entry);
  }
  return flags;
}

// Calls `mark` with each tensor or pointer, and the flag of its address.
void markMemory(std::vector<plan::Parameter>& parameters, llvm::ArrayRef<char> flags,
                void (*mark)(plan::Parameter&, bool)) {
  for (plan::Parameter& each : parameters) {
    if (each.form == plan::Parameter::Tensor || each.form == plan::Parameter::Pointer)
      mark(each, flags.front());
    markMemory(each.fields, flags, mark);
    flags = flags.drop_front(plan::leafCount({&each, 1}));
  }
}

// The body for a target that lacks the entry.
plan::Block refusal(llvm::StringRef name, const Target& target,
                    llvm::ArrayRef<std::string> others) {
  std::string text;
  for (const char letter : name) text.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  text +=
      fmt::format(" is not exported for {}, only for {}", target.name(), llvm::join(others, ", "));
  return {.instructions = {{.opcode = Opcode::Check,
                            .operands = {{.isConstant = true}},
                            .detail = Status::UnsupportedDevice,
                            .text = std::move(text)}}};
}

// Moves the instructions that the bodies do not begin with into the blocks of a Dispatch.
plan::Block merge(std::vector<plan::Block> bodies) {
  const std::vector<Instruction>& first = bodies[0].instructions;
  auto commonEnd = first.end();
  bool allEqual = true;
  for (const plan::Block& body : llvm::drop_begin(bodies)) {
    const auto [ours, theirs] = std::ranges::mismatch(first, body.instructions);
    commonEnd = std::min(commonEnd, ours);
    allEqual = allEqual && ours == first.end() && theirs == body.instructions.end();
  }
  if (allEqual) return std::move(bodies[0]);

  const auto common = commonEnd - first.begin();
  plan::Block merged{bodies[0].arguments, {first.begin(), commonEnd}};
  for (plan::Block& body : bodies) {
    body.arguments.clear();
    body.instructions.erase(body.instructions.begin(), body.instructions.begin() + common);
  }
  merged.instructions.push_back({.opcode = Opcode::Dispatch, .blocks = std::move(bodies)});
  return merged;
}

// Numbers the slots in order of definition. Only one block of a Dispatch or a Switch runs, so they
// may share theirs, which keeps a call of a large family as cheap as one of a single variant.
class Renumbering {
 public:
  static void apply(plan::Entry& entry, bool shares) {
    Renumbering renumbering;
    renumbering.shares_ = shares;
    entry.slotCount = renumbering.visit(entry.body, 0);
  }

 private:
  // Gives the first number that is still free.
  uint64_t visit(plan::Block& block, uint64_t next) {
    define(block.arguments, next);
    for (Instruction& instruction : block.instructions) {
      use(instruction.operands);
      define(instruction.results, next);
      const bool share = shares_ && (instruction.opcode == Opcode::Dispatch ||
                                     instruction.opcode == Opcode::Switch);
      const uint64_t first = next;
      for (plan::Block& inner : instruction.blocks)
        next = std::max(next, visit(inner, share ? first : next));
    }
    use(block.yields);
    return next;
  }

  void define(std::vector<Operand>& slots, uint64_t& next) {
    for (Operand& slot : slots) slot.bits = numbers_[slot.bits] = next++;
  }
  void use(std::vector<Operand>& operands) const {
    for (Operand& operand : operands)
      if (!operand.isConstant) operand.bits = numbers_.at(operand.bits);
  }

  bool shares_ = false;
  llvm::DenseMap<uint64_t, uint64_t> numbers_;
};

plan::Entry makeEntry(plan::Plan& plan, llvm::ArrayRef<const ir::Function*> functions,
                      llvm::ArrayRef<TargetBuild> builds, const Sources& sources) {
  const size_t first = llvm::find_if(functions, std::identity()) - functions.begin();
  const ir::Function& model = *functions[first];
  plan::Entry entry{.name = model.name,
                    .stream = {.type = DType::U64, .isConstant = true},
                    .parameters = describe(model.parameters),
                    .results = describe(model.results),
                    .documentation = model.documentation};
  std::vector<plan::Block> bodies(builds.size());
  std::vector<std::string> targets;
  for (const auto [body, function, build] : llvm::zip_equal(bodies, functions, builds)) {
    if (!function) continue;
    addElements(entry.parameters, function->parameters);
    body = lowerBody(plan, entry, *function, build.variants, sources);
    targets.push_back(build.target.name());
  }
  for (const auto [body, function, build] : llvm::zip_equal(bodies, functions, builds)) {
    if (function) continue;
    body = refusal(model.name, build.target, targets);
    body.arguments = bodies[first].arguments;
  }
  markMemory(entry.parameters, flagLeaves(functions, builds, ir::hostAddresses),
             [](plan::Parameter& each, bool onHost) { each.onHost = onHost; });
  entry.body = merge(std::move(bodies));
  Renumbering::apply(entry, /*shares=*/false);
  return entry;
}

}  // namespace

plan::Plan makePlan(llvm::ArrayRef<TargetBuild> builds, const Sources& sources) {
  plan::Plan plan;
  for (const TargetBuild& build : builds)
    plan.images.push_back(
        {build.target.sm, static_cast<uint8_t>(build.target.suffix), build.cubin, build.ptx});
  for (const auto& [name, functions] : entriesOf(builds))
    plan.entries.push_back(makeEntry(plan, functions, builds, sources));
  return plan;
}

std::string writeModule(llvm::ArrayRef<TargetBuild> builds, const Sources& sources) {
  plan::Plan plan = makePlan(builds, sources);
  const auto entries = entriesOf(builds);
  for (const auto [entry, named] : llvm::zip_equal(plan.entries, entries)) {
    // What no code can write is read-only, however it is declared.
    markMemory(entry.parameters, flagLeaves(named.second, builds, valuesBehindWrites),
               [](plan::Parameter& each, bool isWritten) { each.readOnly |= !isWritten; });
    Renumbering::apply(entry, /*shares=*/true);
  }
  return plan::encode(plan);
}

}  // namespace cutec::codegen
